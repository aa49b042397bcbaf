#include "core/measured/meter.h"

#include "base/sizes.h"
#include "base/text.h"
#include "core/hooks/hooks.h"
#include "core/measured/idle.h"
#include "core/measured/samples.h"
#include "core/outbox.h"
#include "core/run.h"
#include "core/steps/step.h"

enum {
    SHORTEST_POINT_MS = 500,
    STORE_INTERVAL = 15 * MINUTE, /* the most of a job's GpuUse that a crash loses */
};

static struct meter *meter_of(const struct core *core, struct run *run)
{
    if (!run->meter) {
        run->meter = NEW(struct meter);
        gpu_use__init(&run->meter->gpus);
        run->meter->stored_at = core->now;
    }
    return run->meter;
}

void meter_free(struct run *run)
{
    if (!run->meter)
        return;
    vec_free(&run->meter->posts);
    vec_free(&run->meter->series.points);
    free(run->meter);
}

static struct post *find_post(const struct meter *meter, const struct host *host)
{
    vec_each (post, &meter->posts)
        if (post->host == host)
            return post;
    return NULL;
}

static bool is_gpu(const struct node *node, const struct device_share *share)
{
    return text_equal(node->devices.at[share->device].kind, "gpu");
}

/* Two parts of a job may share a node. */
static void set_up_posts(const struct core *core, struct meter *meter, const struct entry *entry)
{
    vec_each (grant, &entry->job.allocation->grants) {
        const struct host *host = core->hosts.at[grant->node];
        struct post *post = grant->part ? find_post(meter, host) : NULL;
        if (!post) {
            vec_push(&meter->posts, (struct post){.host = host});
            post = &vec_last(&meter->posts);
        }
        post->granted_cpu_milli += grant->cpu_milli;
        vec_each (share, &grant->devices)
            post->has_gpus |= is_gpu(host->node, share);
    }
}

void meter_charge_cpu(struct entry *entry, const struct host *host, uint64_t microseconds)
{
    struct post *post = entry->run->meter ? find_post(entry->run->meter, host) : NULL;
    if (post)
        post->takings.cpu_us += microseconds;
}

void meter_interrupt(struct core *core, struct entry *entry)
{
    struct meter *meter = entry->run->meter;
    if (meter) {
        meter->posts.count = meter->ready = 0;
        idle_forget(core, entry);
    }
}

/* ---- One node's sample ---- */

static bool add_memory(const struct host *host, const StepKey *key, uint64_t *bytes)
{
    const StepSample *step = samples_find_step(host, key);
    const Measure *resident = step ? usage_find(step->usage, MEASURE__KIND__RESIDENT) : NULL;
    *bytes += resident ? resident->present : 0;
    return step;
}

/* Returns false if nothing can be said of the node: the script is still to start, or a step that
 * is past starting could not be read. */
static bool take_memory(const struct core *core, const struct entry *entry, struct post *post)
{
    const struct host *host = post->host;
    seconds sample_began = core->now - (seconds)DIV_CEIL(host->last->sample->node->span_ms, 1000);
    uint64_t bytes = 0;
    bool is_whole = true;
    StepKey script = run_script_key(entry);
    if (entry->run->script_running && run_first_host(core, entry) == host)
        is_whole = add_memory(host, &script, &bytes);
    vec_each (step, &entry->run->steps)
        if (step_pending_on(*step, host) >= 0 && !add_memory(host, (*step)->record->key, &bytes))
            is_whole &= (*step)->record->start_time >= sample_began;
    post->takings.memory_mib = bytes >> 20;
    return is_whole;
}

static uint64_t memory_of_gpu(const struct host *host, uint32_t number)
{
    const Survey *survey = host->record->survey;
    for (size_t i = 0; survey && i < survey->n_cards; i++)
        if (survey->cards[i]->is_scheduled && survey->cards[i]->number == number)
            return survey->cards[i]->memory_mib;
    return 0;
}

static void account_gpu(const struct entry *entry, const struct host *host, const GpuSample *gpu,
                        uint64_t milli)
{
    GpuUse *use = &entry->run->meter->gpus;
    uint64_t measured_ms = gpu->measured_ms * milli / MILLI;
    use->measured_ms += measured_ms;
    use->busy_ms += gpu->busy_ms * milli / MILLI;
    if (gpu->busy_ms * 100 < gpu->measured_ms * idle_gpu_threshold(entry))
        use->idle_ms += measured_ms;
    if (gpu->has_memory && gpu->memory_mib > use->peak_memory_mib) {
        use->peak_memory_mib = gpu->memory_mib;
        use->device_memory_mib = memory_of_gpu(host, gpu->number);
    }
}

static GpuSample reading_of(const struct host *host, const struct device_share *share)
{
    const NodeUse *use = host->last->sample->node;
    for (size_t i = 0; i < use->n_gpus; i++)
        if (use->gpus[i]->number == host->node->devices.at[share->device].number)
            return *use->gpus[i];
    return (GpuSample)GPU_SAMPLE__INIT;
}

static void take_gpus(const struct entry *entry, struct post *post)
{
    const struct host *host = post->host;
    struct takings *takings = &post->takings;
    uint64_t span_ms = UINT64_MAX, busiest_ms = 0;
    takings->gpu_memory_mib = 0;
    vec_each (grant, &entry->job.allocation->grants)
        vec_each (share, &grant->devices) {
            if (grant->node != host->node->index || !is_gpu(host->node, share))
                continue;
            GpuSample gpu = reading_of(host, share);
            account_gpu(entry, host, &gpu, share->milli);
            span_ms = MIN(span_ms, gpu.measured_ms);
            busiest_ms = MAX(busiest_ms, gpu.busy_ms);
            takings->gpu_busy_ms += gpu.busy_ms;
            takings->gpu_memory_mib += gpu.memory_mib;
        }
    takings->gpu_span_ms += span_ms;
    takings->busiest_gpu_ms += busiest_ms;
}

/* ---- All nodes' ---- */

/* The busiest node speaks for the job, for as long as every node was measured. */
static void observe(struct observation *seen, uint64_t span_ms, double use)
{
    seen->span_ms = seen->is_held ? MIN(seen->span_ms, span_ms) : span_ms;
    seen->use = MAX(seen->use, use);
    seen->is_held = true;
}

static void add_post(const struct post *post, struct point *point, struct observation *seen)
{
    const struct takings *takings = &post->takings;
    double cpu_milli = (double)takings->cpu_us / (double)takings->span_ms;
    point->cpu_milli += (float)cpu_milli;
    point->memory_mib += (float)takings->memory_mib;
    observe(&seen[IDLE_CPU], takings->span_ms,
            cpu_milli / (double)MAX(post->granted_cpu_milli, 1U));
    if (!post->has_gpus)
        return;
    double gpu_span_ms = (double)MAX(takings->gpu_span_ms, 1U);
    point->gpu_milli += (float)(MILLI * (double)takings->gpu_busy_ms / gpu_span_ms);
    point->gpu_memory_mib += (float)takings->gpu_memory_mib;
    observe(&seen[IDLE_GPU], takings->gpu_span_ms,
            MIN((double)takings->busiest_gpu_ms / gpu_span_ms, 1.0));
}

static void close_point(struct core *core, struct entry *entry)
{
    struct meter *meter = entry->run->meter;
    struct point point = {.time = core->now};
    struct observation seen[IDLE_RESOURCES] = {0};
    vec_each (post, &meter->posts) {
        add_post(post, &point, seen);
        post->takings = (struct takings){0};
    }
    meter->ready = 0;
    point.span_ms = seen[IDLE_CPU].span_ms;
    point.has_gpus = seen[IDLE_GPU].span_ms > 0;
    if (!point.has_gpus)
        point.gpu_milli = point.gpu_memory_mib = 0;
    series_add(&meter->series, point);

    /* By the clock, so that the jobs of a node share one commit. */
    if (meter->gpus.measured_ms &&
        core->now / STORE_INTERVAL != meter->stored_at / STORE_INTERVAL) {
        meter->stored_at = core->now;
        job_changed(core, entry);
    }
    idle_observe(core, entry, seen);
}

static bool is_ready(const struct post *post)
{
    return post->takings.span_ms >= SHORTEST_POINT_MS;
}

void meter_take_sample(struct core *core, struct entry *entry, const struct host *host)
{
    if (entry->state != JOB_STATE__RUNNING || hooks_are_preparing(core, entry)) {
        meter_interrupt(core, entry);
        return;
    }
    struct meter *meter = meter_of(core, entry->run);
    if (!meter->posts.count) {
        set_up_posts(core, meter, entry);
        idle_follow_rules(core, entry);
    }
    struct post *post = find_post(meter, host);
    uint64_t span_ms = host->last->sample->node->span_ms;
    if (!post)
        return;
    meter->ready -= is_ready(post);
    if (!take_memory(core, entry, post) || !post->is_primed || !span_ms) {
        post->takings = (struct takings){0};
        post->is_primed = true;
        return;
    }
    post->takings.span_ms += span_ms;
    if (post->has_gpus)
        take_gpus(entry, post);
    meter->ready += is_ready(post);
    if (meter->ready == meter->posts.count)
        close_point(core, entry);
}

/* ---- Records ---- */

void meter_describe(const struct run *run, JobRecord *record, struct arena *arena)
{
    if (run->meter && run->meter->gpus.measured_ms)
        record->gpu_use = arena_memdup(arena, &run->meter->gpus, sizeof run->meter->gpus);
}

void meter_restore(struct core *core, struct run *run, const JobRecord *record)
{
    if (!record->gpu_use)
        return;
    GpuUse *use = &meter_of(core, run)->gpus;
    ProtobufCMessage own = use->base; /* the record's may borrow unknown fields */
    *use = *record->gpu_use;
    use->base = own;
}
