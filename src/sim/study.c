#include "sim/study.h"

#include "sim/console.h"
#include "sim/history.h"

/* An empty list stands for the cluster's own choice. */
static const char *choice(const string_vec *list, size_t index)
{
    return list->count ? list->at[index] : NULL;
}

static int run_variant(struct study *study, struct variant variant, const struct command *command,
                       struct error *err)
{
    const char *label = NULL;
    if (command->placements.count > 1 && command->policies.count > 1)
        label = arena_printf(&study->workload.arena, "%s + %s", variant.policy, variant.placement);
    else if (command->placements.count > 1)
        label = variant.placement;
    vec_push(&study->results, (struct result){.schedule = {.label = label, .variant = variant}});
    study->runs++;
    return replay_run(&study->workload, &study->testbed, &vec_last(&study->results).schedule, err);
}

int study_run(struct study *study, const struct command *command, struct error *err)
{
    struct workload *workload = &study->workload;
    study->testbed = (struct testbed){.conf = command->conf,
                                      .partition = command->partition,
                                      .pool = command->pool,
                                      .checkpoint = command->checkpoint};
    int result = command->history ? history_load(command->since, workload, err)
                                  : trace_load(command->trace, &command->reading, workload, err);
    if (result < 0 ||
        accounts_load(&study->testbed.accounts, command->accounts, workload, err) < 0 ||
        testbed_prepare(&study->testbed, workload, err) < 0)
        return -1;
    vec_each (note, &workload->notes.lines)
        console_say("warning", "%s", *note);

    for (size_t i = 0; i < MAX(command->policies.count, 1); i++) {
        for (size_t k = 0; k < MAX(command->placements.count, 1); k++) {
            struct variant variant = {choice(&command->policies, i),
                                      choice(&command->placements, k)};
            if (run_variant(study, variant, command, err) < 0)
                return -1;
        }
    }
    struct result recorded = {0};
    if (schedule_from_records(workload, &study->testbed, &recorded.schedule))
        vec_push(&study->results, recorded);

    study->in_gpus = figures_count_gpus(workload, &study->testbed);
    vec_each (each, &study->results)
        each->figures = figures_of(workload, &each->schedule, study->in_gpus);
    return 0;
}

double study_utilization(const struct study *study, const struct result *result)
{
    return study->in_gpus ? result->figures.gpu_utilization : result->figures.cpu_utilization;
}

void study_free(struct study *study)
{
    vec_each (result, &study->results) {
        schedule_free(&result->schedule);
        figures_free(&result->figures);
    }
    vec_free(&study->results);
    workload_free(&study->workload);
}

int fill_study_run(struct fill_study *study, const struct command *command, struct error *err)
{
    struct pod_lists *lists = &study->lists;
    struct notation notation = command->reading.notation;
    if (pods_load_nodes(lists, command->nodes, notation, err) < 0 ||
        pods_load(lists, command->trace, notation, err) < 0 ||
        (command->inflate && pods_inflate(lists, command->inflate, command->seed, err) < 0))
        return -1;
    study->source = basename(command->trace);
    study->demand = 100 * command->inflate;
    for (size_t i = 0; i < MAX(command->placements.count, 1); i++) {
        vec_push(&study->packings, (struct packing){0});
        fill_run(lists, choice(&command->placements, i), &vec_last(&study->packings));
    }
    return 0;
}

void fill_study_free(struct fill_study *study)
{
    vec_each (packing, &study->packings)
        packing_free(packing);
    vec_free(&study->packings);
    pods_free(&study->lists);
}
