#include "cli/report/usage_sums.h"

#include "base/sizes.h"
#include "base/text.h"
#include "model/roster.h"
#include "view/job_fields.h"
#include "view/site.h"

/* One part of one attempt, as far as it lies in the period. Amounts are in thousandths. */
struct stint {
    const JobRecord *job;
    double hours;
    uint64_t gpus, cpus, billing;
    double measured, busy, idle; /* as parts of the GPU time that the attempt held */
    bool began_within, was_preempted, was_reclaimed;
};

static struct group *group_of(struct usage_sums *sums, enum grouping grouping, const char *name)
{
    struct group *group = map_get_text(&sums->groups[grouping], name);
    if (!group) {
        group = ARENA_NEW(&sums->inquiry->arena, struct group);
        group->name = arena_strdup(&sums->inquiry->arena, name);
        map_put_text(&sums->groups[grouping], group->name, group);
    }
    return group;
}

/* An account that is not in the tree, or no longer, hangs from the root. */
static struct group *account_of(struct usage_sums *sums, const char *name)
{
    struct arena scratch = {0}; /* old records have names as they were typed */
    struct group *account = group_of(sums, BY_ACCOUNT, text_lower(&scratch, name));
    arena_free(&scratch);
    for (struct group *at = account; at != sums->root && !at->parent; at = at->parent) {
        const char *parent = map_get_text(&sums->parents, at->name);
        at->parent = parent ? group_of(sums, BY_ACCOUNT, parent) : sums->root;
    }
    return account;
}

static void add_stint(struct group *group, const struct stint *stint)
{
    const JobRecord *job = stint->job;
    double gpu_hours = stint->hours * (double)stint->gpus / MILLI;
    group->gpu_hours += gpu_hours;
    group->measured_gpu_hours += gpu_hours * stint->measured;
    group->busy_gpu_hours += gpu_hours * stint->busy;
    group->idle_gpu_hours += gpu_hours * stint->idle;
    group->cpu_hours += stint->hours * (double)stint->cpus / MILLI;
    group->billing_hours += stint->hours * (double)stint->billing / MILLI;
    group->preempted_gpu_hours += stint->was_preempted ? gpu_hours : 0;
    if (group->last_job == job->id && group->last_attempt == job->attempt)
        return;
    group->jobs += group->last_job != job->id;
    group->last_job = job->id;
    group->last_attempt = job->attempt;
    group->preemptions += stint->was_preempted;
    group->reclaims += stint->was_reclaimed;
    if (stint->began_within) {
        seconds wait = MAX(job->start_time - MAX(job->eligible_time, job->submit_time), 0);
        group->starts++;
        group->total_wait += wait;
        group->longest_wait = MAX(group->longest_wait, wait);
    }
}

/* Each type takes its share of the CPUs and the billing. */
static void add_by_type(struct usage_sums *sums, const PartTotals *totals,
                        const struct stint *whole)
{
    for (size_t i = 0; whole->gpus && i < totals->n_devices; i++) {
        const DeviceCount *count = totals->devices[i];
        if (!text_equal(count->kind, "gpu"))
            continue;
        struct stint share = *whole;
        share.hours *= (double)count->milli / (double)whole->gpus;
        add_stint(group_of(sums, BY_GPU_TYPE, count->type), &share);
    }
}

/* A record has only the attempt's totals, so they are spread evenly over its time and its parts. */
static void spread_use(struct stint *stint, const struct inquiry *inquiry, seconds end)
{
    const JobRecord *job = stint->job;
    const Idleness *idleness = job->idleness;
    bool was_taken = idleness && (idleness->stage == IDLENESS__STAGE__RECLAIMED ||
                                  (idleness->stage == IDLENESS__STAGE__LENT && job->preempted_by));
    stint->was_reclaimed = was_taken && inquiry_covers(inquiry, end);
    const GpuUse *use = job->gpu_use;
    if (!use || !use->measured_ms)
        return;
    uint64_t gpu_milli = 0,
             elapsed = (uint64_t)MAX(MIN(end, inquiry->display.now) - job->start_time, 0);
    for (size_t i = 0; i < job->n_parts; i++)
        gpu_milli += totals_gpu_milli(job->parts[i]);
    double held_ms = (double)MAX(elapsed * gpu_milli, use->measured_ms);
    stint->measured = (double)use->measured_ms / held_ms;
    stint->busy = (double)use->busy_ms / held_ms;
    stint->idle = (double)use->idle_ms / held_ms;
}

static void add_row(const struct row *row, void *context)
{
    struct usage_sums *sums = context;
    const struct inquiry *inquiry = sums->inquiry;
    const JobRecord *job = row->job;
    seconds end = job->end_time && job->state != JOB_STATE__RUNNING ? job->end_time : FOREVER;
    seconds overlap = MIN(end, inquiry->until) - MAX(job->start_time, inquiry->since);
    struct stint stint = {
        .job = job,
        .hours = (double)MAX(overlap, 0) / HOUR,
        .cpus = row->totals->cpu_milli,
        .billing = totals_billing_milli(row->totals),
        .began_within = inquiry_covers(inquiry, job->start_time),
        .was_preempted = job->state == JOB_STATE__PREEMPTED && inquiry_covers(inquiry, end),
    };
    if (!row_has_started(row) || (overlap <= 0 && !stint.began_within && !stint.was_preempted))
        return;
    stint.gpus = totals_gpu_milli(row->totals);
    if (sums->is_of_waste && !stint.gpus)
        return;
    if (sums->is_of_waste)
        spread_use(&stint, inquiry, end);

    for (struct group *account = account_of(sums, job->account); account; account = account->parent)
        add_stint(account, &stint);
    add_stint(group_of(sums, BY_USER, job->user), &stint);
    add_stint(group_of(sums, BY_PARTITION, row->totals->partitions), &stint);
    add_stint(group_of(sums, BY_QOS, *row->spec->qos ? row->spec->qos : QOS_DEFAULT), &stint);
    add_by_type(sums, row->totals, &stint);
}

int usage_sums_gather(struct usage_sums *sums, struct error *err)
{
    struct inquiry *inquiry = sums->inquiry;
    struct display display = inquiry->display;
    const Reply *reply =
        site_ask(&inquiry->client, REQUEST__BODY_LIST_ROSTER, &display, &inquiry->arena, err);
    if (!reply)
        return -1;
    for (size_t i = 0; reply->roster && i < reply->roster->n_associations; i++) {
        const AssociationRecord *record = reply->roster->associations[i];
        if (!*record->user && *record->parent)
            map_put_text(&sums->parents, record->account, (char *)record->parent);
    }
    sums->root = group_of(sums, BY_ACCOUNT, ACCOUNT_ROOT);
    return inquiry_walk(inquiry, add_row, sums, err);
}

void usage_sums_free(struct usage_sums *sums)
{
    for (size_t i = 0; i < GROUPINGS; i++)
        map_free(&sums->groups[i]);
    map_free(&sums->parents);
}
