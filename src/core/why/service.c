/* What only a replica can be told: that it backs off, that the rules of its service keep it from
 * room that is free, and whether the service would do better if it were submitted again. */
#include "base/text.h"
#include "core/jobs.h"
#include "core/replicas.h"
#include "core/why/case.h"

enum {
    MOST_NAMED = 8,
    NODES_IN_A_MICROSECOND = 16, /* of those that a spread opens or closes */
};

static const char *name_domains(struct job_case *job, const struct spread_hold *hold, bool open)
{
    struct buf text = {0};
    size_t count = 0;
    for (const struct spread_tally *at = hold->tallies; at < hold->tallies + hold->count; at++) {
        if (at->is_open != open || ++count > MOST_NAMED)
            continue;
        buf_separate(&text, ", ");
        buf_printf(&text, "%s (%u running)", at->domain->name, at->replicas);
    }
    if (count > MOST_NAMED)
        buf_printf(&text, ", and %zu more", count - MOST_NAMED);
    return count ? arena_take(job->arena, &text) : "no domain";
}

/* The rows are of the domains that are open to it. */
static void list_domains(struct job_case *job, const struct spread_hold *hold)
{
    const struct level *level = hold->tallies[0].domain->level;
    Explanation *answer = job->answer;
    supplies_list(job, &(struct lever){.level = level->name});
    for (size_t i = 0; i < answer->n_domains; i++) {
        DomainSupply *row = answer->domains[i];
        for (const struct spread_tally *at = hold->tallies; at < hold->tallies + hold->count; at++)
            if (text_equal(at->domain->name, row->name))
                row->note = arena_printf(job->arena, "%u running%s%s%s", at->replicas,
                                         at->is_open ? "" : ", so closed to it",
                                         *row->note ? ", " : "", row->note);
    }
}

static void explain_hold(struct job_case *job, const struct spread_hold *hold)
{
    case_conclude(job, "replicas",
                  "%s binds the replicas together, and keeps this one from the room that is free. "
                  "It may go to %s, and not to %s.",
                  hold->rule, name_domains(job, hold, true), name_domains(job, hold, false));
    seconds gives_way_at = job->entry->member->array->holdout.until;
    if (gives_way_at)
        case_note(job, "It holds out for that for another %s.",
                  case_wait(job, gives_way_at - job->core->now));
    MESSAGE_APPEND(job->arena, job->answer, rules, hold->rule);
    list_domains(job, hold);
    blockers_find(job);
    if (job->entry->attempt && !job->spec->relax_on_failure && !gives_way_at)
        case_note(job, "With --on-failure=relax, a replacement would break the rule instead.");
}

bool service_explain(struct job_case *job)
{
    const struct entry *entry = job->entry;
    if (!entry->spec->replicas || sched_pledged(&entry->job))
        return false;
    seconds left = entry->member->restart_time - job->core->now;
    if (entry->reason == REASON__BEGIN_TIME && left > 0) {
        case_conclude(job, "backoff", "It has failed %u times in a row, and starts again in %s.",
                      entry->member->crashes, case_wait(job, left));
        return true;
    }
    Reason reason = job->record->reason;
    if (reason != REASON__RESOURCES && reason != REASON__PRIORITY &&
        reason != REASON__NODE_NOT_AVAILABLE && reason != REASON__BAD_CONSTRAINTS)
        return false;
    struct spread_hold hold = replicas_find_hold(job->core, entry, job->arena);
    if (hold.count)
        explain_hold(job, &hold);
    return hold.count;
}

/* ---- Submitted again ---- */

/* Its replicas would give up their room first, and any job in the queue could take that. */
bool service_may_start_afresh(const struct job_case *job)
{
    vec_each (slot, &job->core->slots) {
        const struct entry *other = slot->entry;
        if (other && job_is_waiting(other) && !other->reason &&
            !(other->member && other->member->array == job->entry->member->array))
            return false;
    }
    return !job->spec->hold;
}

static bool has_limits(struct job_case *job, const JobSpec *spec)
{
    struct job stand_in;
    stand_in_adopt(job, spec, AFRESH, &stand_in);
    bool result = job_has_limits(&stand_in);
    sched_forget(job->core->sched, &stand_in);
    return result;
}

/* A sketch knows nothing of limits. */
bool service_starts_afresh(struct job_case *job, const JobSpec *spec)
{
    if (has_limits(job, spec))
        return false;
    struct sched *sched = job->core->sched;
    struct sketch *sketch = sketch_present(sched);
    list_each (member, &job->entry->member->array->all, struct member, all)
        if (job_is_running(member->entry) && member->entry->job.allocation)
            sketch_release(sketch, &member->entry->job);

    struct spread *spread =
        spread_create(sched, job->entry->job.owner, spec, spec->replicas, (struct leeway){0});
    struct buf broken = {0};
    uint32_t placed = 0;
    while (placed < spec->replicas && !inquiry_is_spent(job->inquiry) &&
           spread_rehearse(spread, sketch, &broken)) {
        inquiry_charge(job->inquiry, (int64_t)job->core->hosts.count / NODES_IN_A_MICROSECOND);
        placed++;
    }
    buf_free(&broken);
    spread_destroy(spread);
    inquiry_charge(job->inquiry, sketch_work(sketch) + (int64_t)job->core->hosts.count);
    sketch_destroy(sketch);
    return placed == spec->replicas;
}
