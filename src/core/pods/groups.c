/* Pods that come to a group which has started. One takes the place of a pod like it that has gone.
 * Otherwise, since a group's size is the fewest that may run, they start as a job of their own as
 * soon as they and those that run are that many. */
#include "core/pods/state.h"

#include "core/finish.h"
#include "core/jobs.h"

/* ---- A group's jobs ---- */

struct troupe *group_latest(const struct core *core, const char *key)
{
    return map_get_text(&core->pods->groups, key);
}

void group_enter(struct core *core, struct troupe *troupe)
{
    troupe->elder = group_latest(core, troupe->group);
    map_put_text(&core->pods->groups, troupe->group, troupe);
}

void group_leave(struct core *core, struct troupe *troupe)
{
    struct troupe *latest = map_remove(&core->pods->groups, troupe->group, strlen(troupe->group));
    struct troupe **link = &latest;
    while (*link != troupe)
        link = &(*link)->elder;
    *link = troupe->elder;
    if (latest)
        map_put_text(&core->pods->groups, latest->group, latest);
}

static bool runs_on(const struct troupe *troupe)
{
    return job_is_running(troupe->entry) && !troupe->entry->run->eviction.time;
}

/* ---- Taking a place ---- */

static bool read_alike(struct core *core, const PodLabels *had, const KubePod *report)
{
    const struct mirror *mirror = core->cluster->mirror;
    PodLabels before =
        mirror_read_labels(mirror, (struct pod_labels){had->all, had->n_all}, &core->scratch);
    PodLabels now = mirror_read_labels(mirror, LABELS_OF(report), &core->scratch);
    return message_equal(&before, &now);
}

/* The first empty place from `from` on that was given to a pod like this one, or else the number of
 * places. Labels that no selector reads, such as a revision's, may differ. */
static uint32_t next_vacancy(struct core *core, const struct troupe *troupe, const KubePod *report,
                             uint32_t from)
{
    uint32_t end = (uint32_t)troupe->places.count;
    if (troupe->present == end || !runs_on(troupe) || !troupe_is_payable_by(core, troupe, report))
        return end;
    struct place like = place_of_report(core, report);
    const JobSpec *spec = NULL;
    for (; from < end; from++) {
        const struct place *place = &troupe->places.at[from];
        if (place->pod || place->ask_hash != like.ask_hash)
            continue;
        spec = spec ? spec : spec_unpack(troupe->entry->spec, &core->scratch);
        if (read_alike(core, spec_labels_at(spec, from), report))
            break;
    }
    return from;
}

static bool can_take(struct core *core, const struct troupe *troupe, uint32_t place,
                     const KubePod *report)
{
    const NodeRecord *record = core->hosts.at[troupe_grant(troupe, place)->node]->record;
    return !record->drain && !record->down && mirror_accepts(core, troupe, place, report->rules);
}

/* Returns whether there was a place for it, whether or not it could have that. */
static bool replace_in(struct core *core, struct troupe *troupe, struct pod *pod,
                       const KubePod *report)
{
    uint32_t place = next_vacancy(core, troupe, report, 0);
    if (place == troupe->places.count)
        return false;
    for (; place < troupe->places.count; place = next_vacancy(core, troupe, report, place + 1)) {
        if (can_take(core, troupe, place, report)) {
            troupe_seat(core, troupe, place, pod);
            order_pod(core, pod, KUBE_ORDER__VERB__BIND);
            return true;
        }
    }
    /* It could never be whole again, so it makes way for the group to start afresh. */
    finish_job(core, troupe->entry, JOB_STATE__NODE_FAIL, REASON__NODE_DOWN);
    return true;
}

void group_offer_place(struct core *core, struct pod *pod)
{
    const KubePod *report = pod_unpack(core, pod);
    struct troupe *troupe = group_latest(core, pod->pool->key);
    while (troupe && !replace_in(core, troupe, pod, report))
        troupe = troupe->elder;
}

/* ---- Starting beside the rest ---- */

/* A job of its own could not be held to the domain of the rest, and a pod that is on its way out is
 * about to leave a place. */
size_t group_shortfall(const struct core *core, const char *key, const KubePod *report)
{
    size_t size = MAX(report->group_size, 1U), running = 0;
    if (*report->within)
        return size;
    for (const struct troupe *troupe = group_latest(core, key); troupe; troupe = troupe->elder) {
        if (!runs_on(troupe) || !troupe->was_whole)
            continue;
        vec_each (place, &troupe->places)
            if (place->pod && place->pod->is_terminating)
                return size;
        running += troupe->present;
    }
    return size - MIN(running, size - 1);
}

bool group_backs(struct core *core, const struct troupe *waiting, const KubePod *report)
{
    if (!waiting->group || waiting->places.count >= report->group_size)
        return true;
    for (const struct troupe *other = group_latest(core, waiting->group); other;
         other = other->elder)
        if (next_vacancy(core, other, report, 0) < other->places.count)
            return false;
    return waiting->places.count >= group_shortfall(core, waiting->group, report);
}

void group_review(struct core *core, const char *key)
{
    VEC(struct pod *) additions = {0};
    for (const struct troupe *troupe = group_latest(core, key); troupe; troupe = troupe->elder) {
        struct pod *first = troupe->places.at[0].pod;
        if (job_is_waiting(troupe->entry) && first && troupe->places.count < first->group_size)
            vec_push(&additions, first);
    }
    vec_each (pod, &additions)
        pod_review(core, *pod);
    vec_free(&additions);
    pool_stir(core, key);
}
