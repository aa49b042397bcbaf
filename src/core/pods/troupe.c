/* Which pod has which place in a job, and keeping the job's spec in step with that. */
#include "core/pods/state.h"

#include <assert.h>

#include "base/text.h"
#include "core/describe.h"
#include "core/jobs.h"
#include "core/outbox.h"
#include "core/preempt.h"
#include "core/run.h"
#include "core/uplinks.h"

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

void troupe_leave(struct pod *pod)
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
        group_enter(core, troupe);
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

bool troupe_is_payable_by(const struct core *core, const struct troupe *troupe,
                          const KubePod *report)
{
    const struct namespace_row *row =
        map_get_text(&core->cluster->mirror->rows, report->namespace_name);
    return row && text_equal_nocase(row->account, troupe->entry->job.owner->account);
}

void troupe_recall_reprieve(struct core *core, const struct troupe *troupe)
{
    if (troupe->spared_until > core->now)
        sched_spare(core->sched, &troupe->entry->job, troupe->spared_until);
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

void troupe_seat(struct core *core, struct troupe *troupe, uint32_t place, struct pod *pod)
{
    take_place(core, troupe, place, pod);
    rename_place(core, troupe->entry, place, pod_unpack(core, pod));
}

void troupe_expel(struct core *core, struct pod *pod)
{
    rename_place(core, pod->troupe->entry, pod->place, NULL);
    troupe_leave(pod);
}

void troupe_relabel(struct core *core, struct pod *pod, const KubePod *report)
{
    struct entry *entry = pod->troupe->entry;
    JobSpec *spec = spec_unpack(entry->spec, &core->scratch);
    PodLabels *labels = spec_labels_at(spec, pod->place);
    labels->all = report->labels;
    labels->n_all = report->n_labels;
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
    troupe_recall_reprieve(core, pod->troupe);
}

void troupe_note_whole(struct core *core, struct troupe *troupe)
{
    JobSpec *spec = spec_unpack(troupe->entry->spec, &core->scratch);
    troupe->was_whole = true;
    spec->roll->was_whole = true;
    replace_spec(core, troupe->entry, spec);
}
