#include "sched/scheduler.h"

struct request *ticket_origin(const struct ticket *ticket)
{
    struct request *origin = ticket->request->softness.origin;
    return origin ? origin : ticket->request;
}

seconds patience_end(const struct sched *sched, const struct ticket *ticket,
                     const struct holdout *stage)
{
    const struct job *job = ticket->job;
    seconds eligible = MIN(MAX(job->submit_time, job->eligible_time), sched->now);
    return stage ? MIN(eligible + stage->until, FOREVER) : FOREVER;
}

const struct holdout *patience_stage(const struct sched *sched, const struct ticket *ticket)
{
    vec_each (stage, &ticket_origin(ticket)->softness.holdouts)
        if (sched->now < patience_end(sched, ticket, stage))
            return stage;
    return NULL;
}

bool patience_has_run_out(const struct sched *sched, const struct ticket *ticket)
{
    const struct holdout *stage = patience_stage(sched, ticket);
    return ticket->request != (stage ? stage->variant : ticket_origin(ticket));
}

/* A clock that runs while the variant's jobs could start but for its rules. */
static seconds forgone(const struct sched *sched, const struct request *variant)
{
    const struct softness *softness = &variant->softness;
    return softness->forgone +
           (softness->forgoing_since ? MAX(sched->now - softness->forgoing_since, 0) : 0);
}

static void set_forgoing(const struct sched *sched, struct request *variant, bool is_forgoing)
{
    variant->softness.forgone = forgone(sched, variant);
    variant->softness.forgoing_since = is_forgoing ? sched->now : 0;
}

void patience_leave(struct sched *sched, struct ticket *ticket)
{
    struct request *variant = ticket->request;
    if (!variant->softness.origin)
        return;
    ticket->topology_wait += forgone(sched, variant);
    ticket->request = variant->softness.origin;
    if (!--variant->softness.holders) {
        link_remove(&variant->softness.link);
        set_forgoing(sched, variant, false);
    }
}

void patience_follow(struct sched *sched, struct ticket *ticket)
{
    if (!patience_has_run_out(sched, ticket))
        return;
    patience_leave(sched, ticket);
    const struct holdout *stage = patience_stage(sched, ticket);
    if (!stage)
        return;
    ticket->request = stage->variant;
    ticket->topology_wait -= forgone(sched, stage->variant);
    if (!stage->variant->softness.holders++)
        list_append(&sched->holding_out, &stage->variant->softness.link);
    charter_adopt(sched, ticket);
}

/* Its own booking, and those behind it, would not have stood in the job's way. */
static void hold_later_bookings(struct sched *sched, const struct entry *entry, int sign)
{
    vec_each (booking, &sched->plan.bookings)
        if (booking->entry->ticket == entry->ticket ||
            (sched->policy->planning == PLAN_BY_ORDER &&
             key_before(&entry->key, &booking->entry->key)))
            calendar_hold(&sched->fleet.calendar, sign, &booking->claim);
}

static bool is_behind_another(const struct sched *sched, const struct demand *demand)
{
    for (size_t i = 0; sched->line.at[i] != demand; i++)
        if (turfs_are_rivals(sched->line.at[i]->turf, demand->turf))
            return true;
    return false;
}

/* The first job of a demand stands for the rest. */
static bool could_start_by(struct sched *sched, const struct demand *demand, struct demand *loosest)
{
    const struct entry *entry = demand->head;
    if (!entry || !place_is_plausible(&sched->fleet, loosest) ||
        !limits_allow(sched, entry->ticket, loosest) ||
        (sched->policy->planning == PLAN_NOTHING && is_behind_another(sched, demand)))
        return false;
    struct view view = attempt_view(sched, entry->ticket, loosest);
    hold_later_bookings(sched, entry, -1);
    bool could = attempt_probe(sched, &view, loosest, entry->shortest);
    hold_later_bookings(sched, entry, 1);
    return could;
}

void patience_observe(struct sched *sched)
{
    list_each (variant, &sched->holding_out, struct request, softness.link) {
        const struct request *origin = variant->softness.origin;
        bool could = false;
        for (size_t i = 0; !could && i < variant->demands.count; i++)
            could = could_start_by(sched, variant->demands.at[i], origin->demands.at[i]);
        set_forgoing(sched, variant, could);
    }
}

seconds patience_gives_way_at(const struct sched *sched, const struct ticket *ticket)
{
    if (!ticket->request->softness.forgoing_since)
        return FOREVER;
    return patience_end(sched, ticket, &vec_last(&ticket_origin(ticket)->softness.holdouts));
}

seconds sched_topology_wait(const struct sched *sched, const struct job *job)
{
    return job->ticket->topology_wait + forgone(sched, job->ticket->request);
}

void sched_add_topology_wait(struct job *job, seconds wait)
{
    job->ticket->topology_wait += wait;
}

void patience_report(const struct sched *sched, struct decision *decision)
{
    const struct demand *placed_by = decision->allocation->placed_by;
    decision->relaxed = placed_by && placed_by->relaxed ? placed_by->relaxed : "";
    decision->topology_wait = sched_topology_wait(sched, decision->job);
    decision->allocation->placed_by = NULL;
}
