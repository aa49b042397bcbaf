/* A job and its pods: how what happens to one is carried over to the other. */
#include "core/pods/state.h"

#include <assert.h>

#include "base/text.h"
#include "core/describe.h"
#include "core/finish.h"
#include "core/jobs.h"
#include "core/outbox.h"
#include "core/preempt.h"
#include "core/run.h"
#include "core/uplinks.h"

enum {
    /* How long nobody tries again to preempt a job whose eviction was refused. */
    REPRIEVE = 5 * MINUTE
};

/* ---- Places ---- */

struct troupe *troupe_of(const struct core *core, const struct entry *entry)
{
    struct troupe *troupe = map_get(&core->pods->troupes, &entry->job.id, sizeof(job_id));
    assert(troupe);
    return troupe;
}

static void take_place(struct core *core, struct troupe *troupe, uint32_t place, struct pod *pod)
{
    pool_leave(core, pod);
    troupe->places.at[place].pod = pod;
    troupe->present++;
    pod->troupe = troupe;
    pod->place = place;
}

static void leave_place(struct pod *pod)
{
    pod->troupe->places.at[pod->place].pod = NULL;
    pod->troupe->present--;
    pod->troupe = NULL;
    order_call_off(pod, KUBE_ORDER__VERB__BIND);
    order_call_off(pod, KUBE_ORDER__VERB__EVICT);
}

void troupe_create(struct core *core, struct entry *entry, const JobSpec *spec)
{
    const PodRoll *roll = spec->roll;
    const char *group =
        pool_key_of_group(spec->parts[0]->pods->namespace_name, roll->group, &core->scratch);
    struct troupe *troupe = NEW(struct troupe);
    troupe->entry = entry;
    troupe->group = group ? xstrdup(group) : NULL;
    troupe->was_whole = roll->was_whole;
    for (size_t i = 0; i < spec->n_parts; i++)
        for (size_t member = 0; member < spec->parts[i]->pods->n_members; member++)
            vec_push(&troupe->places, place_of_member(spec->parts[i], member));
    for (uint32_t i = 0; i < MIN(roll->n_pods, troupe->places.count); i++) {
        struct pod *pod = *roll->pods[i]->uid ? pod_intern(core, roll->pods[i]->uid) : NULL;
        if (pod && !pod->troupe)
            take_place(core, troupe, i, pod);
    }
    map_put(&core->pods->troupes, &entry->job.id, sizeof(job_id), troupe);
    if (group)
        map_put_text(&core->pods->groups, troupe->group, troupe);
    notes_begin(core, troupe);
}

void troupe_destroy(struct core *core, struct troupe *troupe)
{
    timer_set(core, &troupe->review, FOREVER);
    vec_free(&troupe->places);
    free(troupe->group);
    free(troupe);
}

const struct grant *troupe_grant(const struct troupe *troupe, uint32_t place)
{
    const struct grant *grant = troupe->entry->job.allocation->grants.at;
    for (; place >= grant->tasks; grant++)
        place -= grant->tasks;
    return grant;
}

/* ---- Changing the spec ---- */

static void replace_spec(struct core *core, struct entry *entry, const JobSpec *spec)
{
    spec_release(entry->spec);
    entry->spec = spec_create(spec);
    job_changed(core, entry);
}

/* `report` is NULL if the place is to be nobody's. */
static void rename_place(struct core *core, struct entry *entry, uint32_t place,
                         const KubePod *report)
{
    struct arena arena = {0};
    JobSpec *spec = spec_unpack(entry->spec, &arena);
    spec->roll->pods[place]->uid = report ? report->uid : "";
    if (report)
        spec->roll->pods[place]->name = report->name;
    replace_spec(core, entry, spec);
    arena_free(&arena);
}

/* Other pods' rules go by the labels that a running pod has now. */
static void relabel(struct core *core, struct pod *pod, const KubePod *report)
{
    struct entry *entry = pod->troupe->entry;
    JobSpec *spec = spec_unpack(entry->spec, &core->scratch);
    Part **part = spec->parts;
    size_t member = pod->place;
    for (; member >= (*part)->pods->n_members; part++)
        member -= (*part)->pods->n_members;
    (*part)->pods->members[member]->all = report->labels;
    (*part)->pods->members[member]->n_all = report->n_labels;
    replace_spec(core, entry, spec);

    struct error err;
    const JobRecord *record = describe_job(core, entry, WITH_GRANTS, &core->scratch);
    struct allocation *allocation = allocation_from_record(record, core->cluster, &err);
    run_vacate(core, entry);
    sched_forget(core->sched, &entry->job);
    sched_adopt(core->sched, &entry->job, spec);
    sched_keep_priority(core->sched, &entry->job, record->priority);
    run_occupy(core, entry, allocation);
    uplinks_join(core, entry);
    preempt_recall_victim(core, entry);
}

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

static void note_if_whole(struct core *core, struct troupe *troupe)
{
    if (!troupe->group || troupe->was_whole || !all_are(troupe, is_bound))
        return;
    JobSpec *spec = spec_unpack(troupe->entry->spec, &core->scratch);
    troupe->was_whole = true;
    spec->roll->was_whole = true;
    replace_spec(core, troupe->entry, spec);
}

/* ---- From pods to the job ---- */

/* A waiting job that has lost a pod. The others wait for another to take its place. */
static void dissolve(struct core *core, struct troupe *troupe)
{
    troupe->is_dissolved = true;
    finish_job(core, troupe->entry, JOB_STATE__CANCELLED, REASON__NONE);
}

static void fail_job(struct core *core, struct entry *entry, const char *cause)
{
    if (job_is_running(entry)) {
        free(entry->run->failure);
        entry->run->failure = xstrdup(cause);
    }
    finish_job(core, entry, JOB_STATE__FAILED, REASON__LAUNCH_FAILURE);
}

void troupe_fail(struct core *core, struct pod *pod, const char *cause)
{
    struct entry *entry = pod->troupe->entry;
    const char *failure =
        arena_printf(&core->scratch, "pod %s: %s", pod_unpack(core, pod)->name, cause);
    rename_place(core, entry, pod->place, NULL);
    leave_place(pod);
    fail_job(core, entry, failure);
}

/* One of its pods has begun to go, or has gone. This may conclude the job. */
static void follow_departure(struct core *core, struct troupe *troupe)
{
    struct entry *entry = troupe->entry;
    if (job_is_running(entry) && troupe->is_asked_out) {
        troupe->is_leaving = true;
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
    leave_place(pod);
    if (job_is_waiting(entry)) {
        dissolve(core, troupe);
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
        mirror_accepts(core, grant, report->rules))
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
            now.labels_hash == place->labels_hash)
            return true;
        leave_place(pod);
        dissolve(core, troupe);
        return false;
    }
    const char *misplacement = find_misplacement(core, pod, report);
    if (misplacement) {
        troupe_fail(core, pod, misplacement);
        return false;
    }
    if (now.labels_hash != place->labels_hash)
        relabel(core, pod, report);
    place->labels_hash = now.labels_hash;
    note_if_whole(core, troupe);
    if (pod->is_terminating)
        follow_departure(core, troupe);
    else if (!job_is_running(entry) || troupe->is_asked_out)
        order_pod(core, pod, KUBE_ORDER__VERB__EVICT);
    else if (!pod->is_bound)
        order_pod(core, pod, KUBE_ORDER__VERB__BIND);
    return true;
}

/* A victim that is still whole runs on. Either way, nobody counts on its room for a while. */
void troupe_note_refused_eviction(struct core *core, struct troupe *troupe, const char *message)
{
    struct entry *entry = troupe->entry;
    if (job_is_running(entry)) {
        if (!troupe->is_asked_out)
            return;
        outbox_log(core, "job %u is not preempted after all: %.500s", entry->job.id, message);
        troupe->is_asked_out = false;
        entry->run->eviction = (struct eviction){0};
        vec_each (place, &troupe->places)
            if (place->pod)
                order_call_off(place->pod, KUBE_ORDER__VERB__EVICT);
        run_set_timer(core, entry);
        job_changed(core, entry);
    }
    sched_spare(core->sched, &entry->job, core->now + REPRIEVE);
}

bool troupe_replace(struct core *core, struct troupe *troupe, struct pod *pod)
{
    struct entry *entry = troupe->entry;
    if (!job_is_running(entry) || entry->run->eviction.time)
        return false;
    const KubePod *report = pod_unpack(core, pod);
    struct place like = place_of_report(core, report);
    bool has_lost_node = false;
    for (uint32_t i = 0; i < troupe->places.count; i++) {
        const struct place *place = &troupe->places.at[i];
        if (place->pod || place->ask_hash != like.ask_hash ||
            place->labels_hash != like.labels_hash)
            continue;
        const struct grant *grant = troupe_grant(troupe, i);
        const NodeRecord *record = core->hosts.at[grant->node]->record;
        has_lost_node =
            record->drain || record->down || !mirror_accepts(core, grant, report->rules);
        if (!has_lost_node) {
            take_place(core, troupe, i, pod);
            rename_place(core, entry, i, report);
            order_pod(core, pod, KUBE_ORDER__VERB__BIND);
            return true;
        }
    }
    /* It could never be whole again, so it makes way for the group to start afresh. */
    if (has_lost_node)
        finish_job(core, entry, JOB_STATE__NODE_FAIL, REASON__NODE_DOWN);
    return false;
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
    return troupe->is_leaving;
}

bool pods_remain(const struct core *core, const struct entry *entry)
{
    return troupe_of(core, entry)->present;
}

/* Only a job that never started, or whose nodes have left the configuration, still has pods. */
void pods_job_ended(struct core *core, struct entry *entry, const JobRecord *record)
{
    struct pods *pods = core->pods;
    struct troupe *troupe = map_remove(&pods->troupes, &entry->job.id, sizeof(job_id));
    if (troupe->group && map_get_text(&pods->groups, troupe->group) == troupe)
        map_remove(&pods->groups, troupe->group, strlen(troupe->group));
    vec_each (place, &troupe->places) {
        struct pod *pod = place->pod;
        if (!pod)
            continue;
        leave_place(pod);
        if (record->state == JOB_STATE__CANCELLED && !troupe->is_dissolved)
            pod_doom(core, pod);
        pod_review(core, pod);
    }
    troupe_destroy(core, troupe);
    for (size_t i = 0; i < record->n_grants; i++)
        mirror_review(core, record->grants[i]->node);
}
