#include "agent/sampling/sampler.h"

#include "agent/agent.h"
#include "agent/sampling/step_meter.h"
#include "base/clock.h"
#include "base/text.h"

/* However often it is asked. */
enum {
    SHORTEST_INTERVAL_MS = 200
};

void sampler_watch(struct agent *agent, struct step_id id, const Launch *launch)
{
    if (!id.job) /* one of the site's programs */
        return;
    struct step_meter *meter = NEW(struct step_meter);
    meter->id = id;
    map_put(&agent->sampler.steps, &meter->id, sizeof meter->id, meter);
    const NodeGrant *grant = !launch ? NULL : launch->step ? launch->step_grant : launch->job_grant;
    for (size_t i = 0; grant && i < grant->n_devices; i++)
        if (text_equal(grant->devices[i]->kind, "gpu"))
            step_meter_add_gpu(meter, agent, grant->devices[i]->number);
}

Usage *sampler_conclude(struct agent *agent, const StepKey *key, Usage *usage)
{
    struct step_id id = step_id_of(key);
    struct step_meter *meter = map_remove(&agent->sampler.steps, &id, sizeof id);
    if (!meter)
        return usage;
    step_meter_read_gpus(meter, agent);
    Usage *sampled = step_meter_usage(meter, agent->name, &agent->scratch);
    if (usage)
        usage_keep_peaks(usage, sampled, &agent->scratch);
    else
        usage = sampled;
    for (size_t i = 0; i < usage->n_measures; i++)
        usage->measures[i]->present = 0;
    step_meter_free(meter);
    free(meter);
    return usage;
}

static void find_tasks(struct agent *agent, struct step_meter *meter)
{
    struct claim claim;
    struct error ignored; /* the step is not measured, and shepherds.c reports its claim */
    if (claim_read(&agent->spool, meter->id, &claim, &agent->scratch, &ignored) < 0 ||
        claim.state != CLAIM_HELD || !claim.crew)
        return;
    step_meter_set_tasks(meter, claim.pid, claim.crew);
    for (size_t i = 0; i < claim.crew->n_gpus; i++)
        step_meter_add_gpu(meter, agent, claim.crew->gpus[i]);
}

static void count_step(struct node_counters *counters, const struct step_meter *meter, int sign)
{
    counters->cpu_us += (uint64_t)sign * (meter->user_us + meter->system_us);
    counters->read_bytes += (uint64_t)sign * meter->sum[MEASURE__KIND__READ].present;
    counters->written_bytes += (uint64_t)sign * meter->sum[MEASURE__KIND__WRITTEN].present;
}

/* NULL if it cannot be measured. */
static StepSample *sample_step(struct agent *agent, struct step_meter *meter,
                               const process_table *table)
{
    struct sampler *sampler = &agent->sampler;
    struct arena *arena = &agent->scratch;
    StepKey key = step_key_of(meter->id);
    struct cgroup_totals cgroup = cgroup_read_totals(agent->premises.record->cgroups, &key);
    pid_vec pids = {0};
    count_step(&sampler->emulated, meter, -1);
    bool was_read = step_meter_read_tasks(meter, table, &cgroup, &pids);
    count_step(&sampler->emulated, meter, 1);
    if (!was_read)
        return NULL;
    sampler->emulated.memory_bytes += meter->sum[MEASURE__KIND__RESIDENT].present;
    step_meter_read_gpus(meter, agent);

    StepSample *sample = MESSAGE_NEW(arena, step_sample);
    sample->key = arena_memdup(arena, &key, sizeof key);
    sample->usage = step_meter_usage(meter, agent->name, arena);
    for (size_t i = 0; sampler->serial && i < pids.count; i++)
        MESSAGE_APPEND(arena, sample, pids, (uint32_t)pids.at[i]);
    vec_free(&pids);
    return sample;
}

/* Only a step that has no cgroup takes a look at every process of the host, and `everyone` then
 * keeps it for the others. */
static StepSample *find_and_sample(struct agent *agent, struct step_meter *meter,
                                   process_table *everyone)
{
    StepKey key = step_key_of(meter->id);
    pid_vec pids = {0};
    process_table own = {0};
    bool has_cgroup = cgroup_list_processes(agent->premises.record->cgroups, &key, &pids);
    if (has_cgroup) {
        own = procfs_read_all(&pids);
    } else if (!everyone->at) {
        processes_list(&pids);
        *everyone = procfs_read_all(&pids);
    }
    StepSample *sample = sample_step(agent, meter, has_cgroup ? &own : everyone);
    vec_free(&own);
    vec_free(&pids);
    return sample;
}

static void sample_steps(struct agent *agent, Sample *sample)
{
    process_table everyone = {0};
    map_each (slot, &agent->sampler.steps) {
        struct step_meter *meter = slot->value;
        if (!meter->shepherd)
            find_tasks(agent, meter);
        StepSample *step = meter->shepherd ? find_and_sample(agent, meter, &everyone) : NULL;
        if (step)
            MESSAGE_APPEND(&agent->scratch, sample, steps, step);
    }
    vec_free(&everyone);
}

static void take_sample(uv_timer_t *timer)
{
    struct agent *agent = timer->data;
    struct sampler *sampler = &agent->sampler;
    Sample sample = SAMPLE__INIT;
    sampler->emulated.memory_bytes = 0;
    sample_steps(agent, &sample);
    sample.node = node_meter_sample(
        &sampler->node, agent->welcome->emulated ? sampler->emulated : node_counters_read(), agent,
        agent->welcome->node, &agent->scratch);
    sample.serial = sampler->serial;
    sampler->serial = 0;

    Report report = REPORT__INIT;
    report.body_case = REPORT__BODY_SAMPLE;
    report.sample = &sample;
    if (agent->ledger.connected)
        uplink_send(agent, &report);
    agent_settle(agent);
}

/* The regular samples count on from this one. */
static void sample_soon(struct agent *agent)
{
    struct sampler *sampler = &agent->sampler;
    int64_t wait_ms = sampler->node.time_ms + SHORTEST_INTERVAL_MS - clock_steady_ms();
    uint64_t interval_ms = (uint64_t)MAX(agent->welcome->sample_interval, 0) * 1000;
    if (agent->welcome->node)
        uv_timer_start(&sampler->timer, take_sample, (uint64_t)MAX(wait_ms, 0), interval_ms);
    else
        uv_timer_stop(&sampler->timer);
}

void sampler_init(struct agent *agent)
{
    uv_timer_init(agent->loop, &agent->sampler.timer);
    agent->sampler.timer.data = agent;
}

void sampler_configure(struct agent *agent)
{
    agent->sampler.serial = 0;
    sample_soon(agent);
}

void sampler_obey(struct agent *agent, uint64_t serial)
{
    agent->sampler.serial = serial;
    if (agent->ledger.connected)
        sample_soon(agent);
}
