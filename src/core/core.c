/* The core's own life, its timers, and the slices of work between events. */
#include "core/state.h"

#include "core/budgets.h"
#include "core/hooks/hooks.h"
#include "core/jobs.h"
#include "core/labels.h"
#include "core/lessons.h"
#include "core/nodes.h"
#include "core/outbox.h"
#include "core/partitions.h"
#include "core/past_starts.h"
#include "core/pods/pods.h"
#include "core/preempt.h"
#include "core/queue.h"
#include "core/receipts.h"
#include "core/replicas.h"
#include "core/reservations.h"
#include "core/run.h"
#include "core/submit_keys.h"
#include "core/tokens.h"
#include "core/watch.h"

/* Roughly what each costs in microseconds. */
enum {
    TIMER_COST = 1,
    START_COST = 10,
};

static int64_t due_time(const struct heap_node *node)
{
    return CONTAINER_OF(node, struct timer, node)->due;
}

void timer_set(struct core *core, struct timer *timer, seconds due)
{
    timer->due = due;
    if (due >= FOREVER)
        heap_remove(&core->timers, &timer->node);
    else
        heap_place(&core->timers, &timer->node);
}

void timer_postpone(struct core *core, struct timer *timer, seconds delay)
{
    if (heap_holds(&timer->node))
        timer_set(core, timer, timer->due + delay);
}

static struct timer *next_timer(const struct core *core)
{
    struct heap_node *top = heap_top(&core->timers);
    return top ? CONTAINER_OF(top, struct timer, node) : NULL;
}

struct core *core_create(struct cluster *cluster, const struct core_options *options, seconds now)
{
    struct core *core = NEW(struct core);
    core->options = *options;
    core->cluster = cluster;
    pods_create(core);
    core->roster = roster_create();
    roster_list_root_user(core->roster);
    labels_impose(core, cluster); /* it may have served a core whose last changes were not stored */
    core->sched = sched_create(cluster, core->roster);
    core->timers.key = due_time;
    counters__init(&core->counters);
    core->counters.next_job_id = MAX(1U, cluster->settings.first_job_id);
    core->counters.next_payload_id = 1;
    statistics__init(&core->statistics);
    core->statistics.since = core->sched_since = now;
    core_set_time(core, now);
    hooks_create(core);
    vec_each (node, &cluster->nodes)
        vec_push(&core->hosts, host_create(core, *node));
    return core;
}

struct cluster *core_dismantle(struct core *core)
{
    struct cluster *cluster = core->cluster;
    tokens_free(core);
    submit_keys_free(core);
    past_starts_free(core);
    watches_free(core);
    reservations_free(core);
    lessons_free(core);
    jobs_free(core);
    vec_each (host, &core->hosts)
        host_destroy(core, *host);
    hooks_destroy(core);
    receipts_free(core);
    outbox_destroy(core->outbox);
    sched_destroy(core->sched);
    overrides_undo(core);
    map_free(&core->traffic);
    map_free(&core->suspensions);
    pods_destroy(core);
    roster_destroy(core->roster);
    vec_free(&core->hosts);
    vec_free(&core->to_review);
    vec_free(&core->tentative);
    vec_free(&core->homeless);
    heap_free(&core->timers);
    arena_free(&core->controllers.arena);
    arena_free(&core->scratch);
    free(core->frozen);
    free(core->damage);
    free(core);
    return cluster;
}

void core_destroy(struct core *core)
{
    if (core)
        cluster_destroy(core_dismantle(core));
}

const struct cluster *core_cluster(const struct core *core)
{
    return core->cluster;
}

void core_freeze(struct core *core, const char *cause)
{
    free(core->frozen);
    core->frozen = xstrdup(cause);
}

void core_set_time(struct core *core, seconds now)
{
    core->now = now;
    sched_set_time(core->sched, now);
}

void core_skip_time(struct core *core, seconds gap)
{
    vec_each (host, &core->hosts)
        timer_postpone(core, &(*host)->silence, gap);
    watches_postpone(core, gap);
    pods_skip_time(core, gap);
    core->skipped += gap;
}

seconds core_history_until(const struct core *core)
{
    return core->counters.jobs_retired_until;
}

bool core_purge(struct core *core, const Purge *purge)
{
    Batch *batch = batch_of(core);
    if (batch->purge)
        return false;
    batch->purge = message_copy(&core->outbox->arena, purge);
    return true;
}

void core_settle(struct core *core)
{
    /* A review may end a job, and so call for more: a loop, since chains can be long. */
    for (size_t i = 0; i < core->to_review.count; i++) {
        arena_reset(&core->scratch);
        struct entry *entry = job_find(core, core->to_review.at[i]);
        if (entry)
            queue_review(core, entry);
    }
    core->to_review.count = 0;
    arena_reset(&core->scratch);
}

/* The timers of one second fire together, which `jobs_retired_until` relies on. */
static bool fire_timers(struct core *core, int *budget)
{
    struct timer *timer;
    for (seconds due = -1; (timer = next_timer(core)) && timer->due <= core->now;) {
        if (*budget <= 0 && timer->due != due)
            return true;
        due = timer->due;
        *budget -= TIMER_COST;
        timer_set(core, timer, FOREVER);
        timer->fire(core, timer);
        core_settle(core);
    }
    return false;
}

static void start(struct core *core, struct decision *decision, int *budget)
{
    if (replicas_confirm(core, decision, budget))
        run_start(core, decision);
}

bool core_work(struct core *core, int budget)
{
    if (core->frozen)
        return false;
    receipts_expire(core);
    if (fire_timers(core, &budget))
        return true;
    budgets_enforce(core);

    while (budget > 0) {
        struct decision decision;
        enum sched_result result = sched_next(core->sched, &budget, &decision);
        if (result == SCHED_START)
            start(core, &decision, &budget);
        else if (result == SCHED_PREEMPT)
            preempt_begin(core, &decision);
        else if (!preempt_note_lapses(core) && !runs_confirm(core))
            return result == SCHED_BUSY;
        core_settle(core);
        budget -= START_COST;
    }
    runs_confirm(core);
    core_settle(core);
    return true;
}

seconds core_wakeup(const struct core *core)
{
    if (core->frozen)
        return FOREVER;
    const struct timer *timer = next_timer(core);
    seconds planned = sched_wakeup(core->sched);
    return timer ? MIN(timer->due, planned) : planned;
}
