/* A job and its pods: how what happens to one is carried over to the other. */
#include "core/pods/state.h"

#include "base/text.h"
#include "core/finish.h"
#include "core/jobs.h"
#include "core/outbox.h"
#include "core/run.h"

enum {
    /* How long nobody tries again to preempt a job whose eviction was refused. */
    REPRIEVE = 5 * MINUTE,
    MOST_DOUBLINGS = 6,
};

static bool all_are(const struct troupe *troupe, bool (*holds)(const struct pod *))
{
    for (size_t i = troupe->places.count; i--;)
        if (troupe->places.at[i].pod && !holds(troupe->places.at[i].pod))
            return false;
    return true;
}

static bool is_bound(const struct pod *pod)
{
    return pod->is_bound;
}

static bool is_terminating(const struct pod *pod)
{
    return pod->is_terminating;
}

/* ---- From pods to the job ---- */

void troupe_dissolve(struct core *core, struct troupe *troupe)
{
    troupe->is_dissolved = true;
    finish_job(core, troupe->entry, JOB_STATE__CANCELLED, REASON__NONE);
}

static void fail_job(struct core *core, struct entry *entry, const char *cause)
{
    if (job_is_running(entry))
        run_set_failure(entry, cause);
    finish_job(core, entry, JOB_STATE__FAILED, REASON__LAUNCH_FAILURE);
}

void troupe_fail(struct core *core, struct pod *pod, const char *cause)
{
    struct entry *entry = pod->troupe->entry;
    const char *failure =
        arena_printf(&core->scratch, "pod %s: %s", pod_unpack(core, pod)->name, cause);
    troupe_expel(core, pod);
    fail_job(core, entry, failure);
}

/* One of its pods has begun to go, or has gone. This may conclude the job. */
static void follow_departure(struct core *core, struct troupe *troupe)
{
    struct entry *entry = troupe->entry;
    if (job_is_running(entry) && troupe->is_asked_out) {
        finish_preempt(core, entry);
    } else if (!job_is_running(entry)) {
        finish_if_quiet(core, entry);
    } else if (troupe->present ? all_are(troupe, is_terminating) : troupe->was_deleted) {
        finish_job(core, entry, JOB_STATE__CANCELLED, REASON__NONE);
    } else if (!troupe->present) {
        bool has_failed = entry->run->exit_code;
        finish_job(core, entry, has_failed ? JOB_STATE__FAILED : JOB_STATE__COMPLETED,
                   has_failed ? REASON__NON_ZERO_EXIT : REASON__NONE);
    }
}

void troupe_note_end(struct core *core, struct pod *pod, const KubePod *report)
{
    struct troupe *troupe = pod->troupe;
    struct entry *entry = troupe->entry;
    bool is_deleted = report->phase == KUBE_POD__PHASE__GONE;
    bool may_not_have_run = is_deleted && !pod->is_bound && !troupe->was_whole;
    troupe_leave(pod);
    if (job_is_waiting(entry)) {
        troupe_dissolve(core, troupe);
        return;
    }
    troupe->was_deleted = is_deleted;
    if (report->phase == KUBE_POD__PHASE__FAILED) {
        entry->run->exit_code = MAX(entry->run->exit_code, MAX(report->exit_code, 1U));
        job_changed(core, entry);
    }
    if (may_not_have_run && troupe->present)
        fail_job(core, entry, "one of its pods was deleted before all were bound");
    else if (report->phase == KUBE_POD__PHASE__SUCCEEDED && !troupe->present &&
             job_is_running(entry) && !entry->run->exit_code)
        finish_job(core, entry, JOB_STATE__COMPLETED, REASON__NONE);
    else
        follow_departure(core, troupe);
}

/* The cause for which the pod cannot have the node that it was given, or NULL. */
static const char *find_misplacement(struct core *core, const struct pod *pod,
                                     const KubePod *report)
{
    const struct grant *grant = troupe_grant(pod->troupe, pod->place);
    const char *node = core->cluster->nodes.at[grant->node]->name;
    if (pod->is_bound)
        return text_equal(report->node, node) ? NULL : "somebody else has bound it";
    bool may_be_under_way = pod->told & 1U << KUBE_ORDER__VERB__BIND;
    if (may_be_under_way || !job_is_running(pod->troupe->entry) ||
        mirror_accepts(core, pod->troupe, pod->place, report->rules))
        return NULL;
    return arena_printf(&core->scratch, "node %s can no longer take it", node);
}

bool troupe_follow(struct core *core, struct pod *pod, const KubePod *report)
{
    struct troupe *troupe = pod->troupe;
    struct entry *entry = troupe->entry;
    struct place *place = &troupe->places.at[pod->place], now = place_of_report(core, report);
    if (job_is_waiting(entry)) {
        if (!pod->is_bound && !pod->is_terminating && now.ask_hash == place->ask_hash &&
            now.labels_hash == place->labels_hash && troupe_is_payable_by(core, troupe, report) &&
            group_backs(core, troupe, report))
            return true;
        troupe_leave(pod);
        troupe_dissolve(core, troupe);
        return false;
    }
    const char *misplacement = find_misplacement(core, pod, report);
    if (misplacement) {
        troupe_fail(core, pod, misplacement);
        return false;
    }
    if (now.labels_hash != place->labels_hash)
        troupe_relabel(core, pod, report);
    place->labels_hash = now.labels_hash;
    if (troupe->group && !troupe->was_whole && all_are(troupe, is_bound))
        troupe_note_whole(core, troupe);
    if (pod->is_terminating)
        follow_departure(core, troupe);
    else if (!job_is_running(entry) || troupe->is_asked_out)
        order_pod(core, pod, KUBE_ORDER__VERB__EVICT);
    else if (!pod->is_bound)
        order_pod(core, pod, KUBE_ORDER__VERB__BIND);
    return true;
}

/* A victim runs on, even if it has lost other pods: a disruption budget allows no more evictions
 * until those are replaced. Each attempt may cost a group a pod, so they become ever rarer. */
void troupe_note_refused_eviction(struct core *core, struct troupe *troupe, const char *message)
{
    struct entry *entry = troupe->entry;
    uint32_t doublings = 0;
    if (job_is_running(entry)) {
        if (!troupe->is_asked_out)
            return;
        outbox_log(core, "job %u is not preempted after all: %.500s", entry->job.id, message);
        troupe->is_asked_out = false;
        doublings = troupe->reprieves;
        troupe->reprieves += troupe->places.count > 1 && doublings < MOST_DOUBLINGS;
        entry->run->eviction = (struct eviction){0};
        vec_each (place, &troupe->places)
            if (place->pod)
                order_call_off(place->pod, KUBE_ORDER__VERB__EVICT);
        run_set_timer(core, entry);
        job_changed(core, entry);
    }
    troupe->spared_until = core->now + (REPRIEVE << doublings);
    troupe_recall_reprieve(core, troupe);
}

/* ---- From the job to its pods ---- */

static void order_all(struct core *core, const struct troupe *troupe, KubeOrder__Verb verb)
{
    vec_each (place, &troupe->places) {
        if (!place->pod || place->pod->is_terminating)
            continue;
        if (verb == KUBE_ORDER__VERB__EVICT)
            place->pod->due &= ~(1U << KUBE_ORDER__VERB__BIND);
        order_pod(core, place->pod, verb);
    }
}

void pods_job_restored(struct core *core, struct entry *entry, const JobSpec *spec)
{
    troupe_create(core, entry, spec);
}

void pods_job_started(struct core *core, struct entry *entry)
{
    struct troupe *troupe = troupe_of(core, entry);
    timer_set(core, &troupe->review, FOREVER);
    order_all(core, troupe, KUBE_ORDER__VERB__BIND);
}

void pods_job_stopped(struct core *core, struct entry *entry)
{
    order_all(core, troupe_of(core, entry), KUBE_ORDER__VERB__EVICT);
}

bool pods_job_gives_way(struct core *core, struct entry *entry)
{
    struct troupe *troupe = troupe_of(core, entry);
    troupe->is_asked_out = true;
    order_all(core, troupe, KUBE_ORDER__VERB__EVICT);
    return all_are(troupe, is_terminating);
}

bool pods_remain(const struct core *core, const struct entry *entry)
{
    return troupe_of(core, entry)->present;
}

/* Only a job that never started, or whose nodes have left the configuration, still has pods. */
void pods_job_ended(struct core *core, struct entry *entry, const JobRecord *record)
{
    struct troupe *troupe = map_remove(&core->pods->troupes, &entry->job.id, sizeof(job_id));
    if (troupe->group)
        group_leave(core, troupe);
    vec_each (place, &troupe->places) {
        struct pod *pod = place->pod;
        if (!pod)
            continue;
        troupe_leave(pod);
        if (record->state == JOB_STATE__CANCELLED && !troupe->is_dissolved)
            pod_doom(core, pod);
        pod_review(core, pod);
    }
    troupe_destroy(core, troupe);
    for (size_t i = 0; i < record->n_grants; i++)
        mirror_review(core, record->grants[i]->node);
}
