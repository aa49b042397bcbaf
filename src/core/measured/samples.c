#include "core/measured/samples.h"

#include "core/jobs.h"
#include "core/measured/load.h"
#include "core/measured/meter.h"
#include "core/nodes.h"
#include "core/orders.h"

/* A sample is out of date after this many intervals, or with no interval after the default's. */
enum {
    INTERVALS_OF_LIFE = 3,
    SHORTEST_LIFE = 90,
};

struct sample_key {
    uint32_t job, attempt, step;
};

void samples_free(struct host *host)
{
    if (!host->last)
        return;
    map_free(&host->last->steps);
    arena_free(&host->last->arena);
    free(host->last);
    host->last = NULL;
}

const StepSample *samples_find_step(const struct host *host, const StepKey *key)
{
    struct sample_key wanted = {key->job, key->attempt, key->step};
    return host->last ? map_get(&host->last->steps, &wanted, sizeof wanted) : NULL;
}

NodeUse *samples_node_use(const struct core *core, const struct host *host)
{
    seconds life =
        MAX(INTERVALS_OF_LIFE * settings_of(core)->sample_interval, (seconds)SHORTEST_LIFE);
    NodeUse *use = host->last && host->link ? host->last->sample->node : NULL;
    return use && core->now - use->time <= life ? use : NULL;
}

/* Keeps the peaks that a restarted agent has forgotten, and charges the CPU time that is new. */
static void follow_on(const struct host *host, struct entry *entry, const StepKey *key,
                      Usage *usage, struct arena *arena)
{
    const StepSample *before = samples_find_step(host, key);
    if (before)
        usage_keep_peaks(usage, before->usage, arena);
    meter_charge_cpu(entry, host, usage_cpu_us(usage) - (before ? usage_cpu_us(before->usage) : 0));
}

Usage *samples_conclude(struct core *core, const struct host *host, struct entry *entry,
                        const StepKey *key, const Usage *usage)
{
    if (!host->last || (!usage && !samples_find_step(host, key)))
        return (Usage *)usage;
    Usage *whole = usage ? message_copy(&core->scratch, usage) : MESSAGE_NEW(&core->scratch, usage);
    follow_on(host, entry, key, whole, &core->scratch);
    return whole;
}

void samples_order(struct core *core, struct host *host)
{
    host->sample_ordered_at = core->now;
    order_sample(core, host, ++core->sample_serial);
}

/* A host is believed only about the steps that it has been given. */
static struct last_sample *take_in(struct core *core, const struct host *host, const Sample *sample)
{
    struct last_sample *last = NEW(struct last_sample);
    last->sample = message_copy(&last->arena, sample);
    last->sample->node->time = core->now;
    struct map offered = {0};
    for (size_t i = 0; i < sample->n_steps; i++) {
        StepSample *step = last->sample->steps[i];
        if (!step->key || !step->usage)
            continue;
        struct sample_key key = {step->key->job, step->key->attempt, step->key->step};
        map_put(&offered, arena_memdup(&last->arena, &key, sizeof key), sizeof key, step);
    }

    key_vec expected = {0};
    host_list_steps(core, host, &expected);
    vec_each (next, &expected) {
        struct sample_key key = {next->job, next->attempt, next->step};
        StepSample *step = map_get(&offered, &key, sizeof key);
        if (!step)
            continue;
        follow_on(host, job_find(core, key.job), next, step->usage, &last->arena);
        map_put(&last->steps, arena_memdup(&last->arena, &key, sizeof key), sizeof key, step);
    }
    vec_free(&expected);
    map_free(&offered);
    return last;
}

void core_sample(struct core *core, const char *name, const Sample *sample)
{
    struct host *host = host_of_agent(core, name);
    if (!host || !host->link || !sample->node)
        return;
    struct last_sample *last = take_in(core, host, sample);
    samples_free(host);
    host->last = last;
    host->sample_answered = MAX(host->sample_answered, sample->serial);
    load_refresh(core, host);

    /* A job that is reclaimed may leave the list, and only itself. */
    for (size_t i = host->jobs.count; !core->frozen && i--;)
        meter_take_sample(core, host->jobs.at[i], host);
    core_settle(core);
}
