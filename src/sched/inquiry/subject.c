/* Plain facts about the subject, which take no trial. */
#include "sched/inquiry/state.h"

bool job_has_limits(const struct job *job)
{
    vec_each (demand, &job->ticket->request->demands)
        if (charter_of(job->ticket, *demand)->rules.count)
            return true;
    return false;
}

seconds inquiry_holds_out_until(const struct inquiry *inquiry)
{
    const struct ticket *ticket = inquiry->subject;
    if (!patience_stage(inquiry->sched, ticket))
        return 0;
    return patience_end(inquiry->sched, ticket,
                        &vec_last(&ticket_origin(ticket)->softness.holdouts));
}

uint32_t inquiry_licenses_wanted(const struct inquiry *inquiry, uint32_t license)
{
    const amount *wanted = inquiry->subject->request->licenses;
    return wanted ? (uint32_t)wanted[license] : 0;
}

size_t inquiry_count_ahead(const struct inquiry *inquiry, size_t most)
{
    const struct ticket *subject = inquiry->subject;
    if (!subject->entry_count)
        return 0;
    const struct entry *own = subject->entries;
    size_t count = 0;
    vec_each (demand, &inquiry->sched->line) {
        if (!turfs_are_rivals((*demand)->turf, own->demand->turf))
            continue;
        for (const struct entry *entry = (*demand)->head;
             entry && count < most && key_before(&entry->key, &own->key);
             entry = queue_next(&(*demand)->queue, &entry->key, NEVER))
            count += entry->ticket != subject && entry == entry->ticket->entries;
    }
    return count;
}

const struct reservation *inquiry_reservation(struct inquiry *inquiry)
{
    struct demand *demand = ticket_open_demand(inquiry->subject);
    if (!demand)
        return NULL;
    if (demand->enclave)
        return demand->enclave->exists ? &demand->enclave->reservation : NULL;
    return demand_obstacle(inquiry->sched, demand)->next;
}

const char *inquiry_refusal(const struct inquiry *inquiry)
{
    return inquiry->subject->request->demands.at[0]->refusal;
}

seconds inquiry_most_time(const struct inquiry *inquiry)
{
    const struct ticket *ticket = inquiry->subject;
    return ticket_most_time(ticket, ticket->request->demands.at[0]);
}
