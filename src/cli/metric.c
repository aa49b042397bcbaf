/* `berth metric`: a job records figures of its own, such as its step time. */
#include <math.h>

#include "base/text.h"
#include "cli/cli.h"
#include "cli/own_command.h"
#include "view/record_json.h"

static const struct flag flags[] = {OWN_COMMAND_FLAGS};

static const struct command_line command_line = {
    .synopsis = "NAME=VALUE... [OPTION...]",
    .purpose = "Inside a job: record its own figures, for sacct and `berth report topology`.\n"
               "A later value of a name replaces an earlier one.",
    .flags = flags,
    .flag_count = ARRAY_LEN(flags),
};

static int find_attempt(RecordMetrics *asked, struct error *err)
{
    const char *job = getenv("SLURM_JOB_ID"), *attempt = getenv("SLURM_RESTART_COUNT");
    uint64_t id, restarts = 0;
    if (!job)
        return fail(err, ERR_INVALID, "this is for use inside a job, and SLURM_JOB_ID is not set");
    if (!text_to_number(job, UINT32_MAX, &id) ||
        (attempt && !text_to_number(attempt, UINT32_MAX, &restarts)))
        return fail(err, ERR_INVALID, "SLURM_JOB_ID or SLURM_RESTART_COUNT is not a number");
    asked->job = (uint32_t)id;
    asked->attempt = (uint32_t)restarts;
    return 0;
}

static int add_metric(RecordMetrics *asked, const char *word, struct arena *arena,
                      struct error *err)
{
    char *name = arena_strdup(arena, word), *value = strchr(name, '='), *end;
    if (!value)
        return fail(err, ERR_INVALID, "'%s' is not NAME=VALUE, such as step_time=0.42", word);
    *value++ = '\0';
    value = text_trim(value);
    Metric *metric = MESSAGE_NEW(arena, metric);
    metric->name = name;
    metric->value = strtod(value, &end);
    if (end == value || *end || !isfinite(metric->value))
        return fail(err, ERR_INVALID, "the value of %s is a number without a unit, not '%s'", name,
                    value);
    MESSAGE_APPEND(arena, asked, metrics, metric);
    return 0;
}

static int record(struct own_command *command, struct error *err)
{
    RecordMetrics asked = RECORD_METRICS__INIT;
    if (!command->words.count)
        return fail(err, ERR_INVALID, "give NAME=VALUE, such as step_time=0.42");
    vec_each (word, &command->words)
        if (add_metric(&asked, *word, &command->arena, err) < 0)
            return -1;

    Request request = REQUEST__INIT;
    request.body_case = REQUEST__BODY_RECORD_METRICS;
    request.record_metrics = &asked;
    if (find_attempt(&asked, err) < 0 ||
        !client_call(&command->client, &request, &command->arena, err))
        return -1;
    if (command->json)
        json_print(JSON_MEMBERS({"id", json_integer(asked.job)},
                                {"attempt", json_integer(asked.attempt)},
                                {"metrics", metrics_to_json(asked.metrics, asked.n_metrics)}));
    return 0;
}

int metric_main(int argc, char **argv)
{
    cli_name = "berth metric";
    return own_command_run(&command_line, argc, argv, &(struct own_command){0}, record);
}
