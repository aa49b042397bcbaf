/* sbatch --test-only: when and where a job would start if it were enqueued now. */
#include "sched/scheduler.h"

static bool is_behind_any(const struct sched *sched, const struct demand *demand,
                          const struct key *key)
{
    vec_each (other, &sched->line)
        if ((*other)->turf == demand->turf)
            return key_before(&(*other)->head_key, key);
    return false;
}

/* Fills in a copy of the calendar if the job would displace any booking. */
static bool displace(const struct sched *sched, const struct key *key, struct calendar *copy)
{
    vec_each (booking, &sched->plan.bookings) {
        if (!key_before(key, &booking->entry->key))
            continue;
        if (!copy->nodes)
            calendar_copy(copy, &sched->fleet.calendar);
        calendar_hold(copy, -1, &booking->claim);
    }
    return copy->nodes;
}

static bool forecast_preemption(struct sched *sched, struct ticket *ticket, struct demand *demand,
                                struct key key, struct claim *claim)
{
    struct entry entry = {.key = key,
                          .shortest = ticket_shortest(ticket, demand),
                          .ticket = ticket,
                          .demand = demand};
    claim->allocation = preempt_forecast(sched, &entry, &claim->span.from);
    return claim->allocation;
}

static bool forecast_by(struct sched *sched, struct ticket *ticket, struct demand *demand,
                        struct span starts, struct claim *claim)
{
    if (demand_recurring_bar(sched, demand, ticket_durations(ticket, demand).shortest) ||
        !limits_allow(sched, ticket, demand))
        return false;
    struct key key = line_key(sched, ticket, demand, &(struct standing){.review = FOREVER});
    bool is_behind = is_behind_any(sched, demand, &key);
    bool waits_its_turn = is_behind && sched->policy->planning == PLAN_NOTHING;
    struct view view = attempt_view(sched, ticket, demand);
    struct calendar copy = {0};
    if (displace(sched, &key, &copy))
        view.calendar = &copy;

    struct decision decision;
    bool is_due = !waits_its_turn && starts.from <= sched->now;
    bool found = is_due && attempt_now(sched, &view, ticket, demand, &decision);
    if (found) {
        *claim = (struct claim){.allocation = decision.allocation, .span.from = sched->now};
    } else if (is_due && forecast_preemption(sched, ticket, demand, key, claim)) {
        found = true;
    } else {
        /* Behind all waiting jobs, if the last round of estimates still holds. */
        if (is_behind && !copy.nodes && sched->estimates.calendar.nodes && !sched->estimates.wanted)
            view.calendar = &sched->estimates.calendar;
        seconds from = MAX(sched->now + 1, waits_its_turn ? demand->turf->latest_start : 0);
        found = attempt_later(&view, ticket, demand,
                              (struct span){MAX(from, starts.from), starts.until}, claim);
    }
    if (copy.nodes)
        calendar_free(&copy);
    return found;
}

static struct allocation *forecast_stage(struct sched *sched, const struct job *job,
                                         const struct request *request, struct span starts,
                                         seconds *start_time)
{
    struct claim best = {.span.from = sched->now + FARTHEST_IN_SIGHT};
    uint32_t best_tier = UINT32_MAX;
    vec_each (demand, &request->demands) {
        struct claim claim;
        if (ticket_bar(job->ticket, *demand) ||
            !forecast_by(sched, job->ticket, *demand, starts, &claim))
            continue;
        bool is_better = claim.span.from < best.span.from ||
                         (claim.span.from == best.span.from && (*demand)->tier > best_tier);
        allocation_destroy(is_better ? best.allocation : claim.allocation);
        if (is_better) {
            best = claim;
            best_tier = (*demand)->tier;
        }
    }
    *start_time = best.allocation ? best.span.from : 0;
    return best.allocation;
}

struct allocation *sched_forecast(struct sched *sched, const struct job *job, seconds *start_time)
{
    pass_refresh_plan(sched);
    const struct request *origin = ticket_origin(job->ticket);
    struct span starts = {sched->now, NEVER};
    vec_each (stage, &origin->softness.holdouts) {
        starts.until = patience_end(sched, job->ticket, stage);
        if (starts.from >= starts.until)
            continue;
        struct allocation *allocation =
            forecast_stage(sched, job, stage->variant, starts, start_time);
        if (allocation)
            return allocation;
        starts.from = starts.until;
    }
    return forecast_stage(sched, job, origin, (struct span){starts.from, NEVER}, start_time);
}
