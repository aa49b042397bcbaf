/* A replica that backs off, or that the rules of its service keep from room that is free. */
#include "base/text.h"
#include "core/jobs.h"
#include "core/replicas.h"
#include "core/why/case.h"

enum {
    MOST_NAMED = 8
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
    MESSAGE_APPEND(job->arena, job->answer, rules, hold->rule);
    list_domains(job, hold);
    blockers_find(job);
    if (job->entry->attempt && !job->spec->relax_on_failure)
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
                      entry->member->crashes, case_duration(job, left));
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
