/* Answers about jobs: their reasons, priorities and starts. None of them changes a decision. */
#include "base/hostlist.h"
#include "model/message.h"
#include "sched/commons/commons.h"
#include "sched/fit.h"
#include "sched/scheduler.h"

static bool lacks_licenses(const struct sched *sched, const struct demand *demand)
{
    return !calendar_has_licenses(&sched->fleet.calendar, demand->licenses,
                                  (struct span){PRESENT, PRESENT});
}

/* It waits for a volume, or for a job to be near, wherever it stands in the queue. */
static bool lacks_commons(const struct sched *sched, const struct demand *demand)
{
    return !commons_are_open(&sched->fleet.calendar, demand, (struct span){PRESENT, PRESENT + 1});
}

/* The demand's first job that no obstacle holds back, if that is ahead of its turf's leader. */
static struct entry *challenger(struct sched *sched, struct demand *demand)
{
    const struct entry *leader = demand->turf->leader;
    struct entry *entry = demand->head;
    if ((leader && key_before(&leader->key, &demand->head_key)) || lacks_licenses(sched, demand) ||
        lacks_commons(sched, demand))
        return NULL;
    seconds too_long = demand_obstructed_from(sched, demand);
    if (entry->shortest >= too_long)
        entry = queue_next(&demand->queue, &entry->key, too_long);
    return entry && (!leader || key_before(&entry->key, &leader->key)) ? entry : NULL;
}

/* The first job of each turf that only resources hold back. Held jobs that it meets are parked, as
 * a walk would park them, so that they are met once. */
static void mark_leaders(struct sched *sched)
{
    if (sched->leaders_are_marked)
        return;
    vec_each (turf, &sched->turfs)
        (*turf)->leader = NULL;
    for (size_t i = 0; i < sched->line.count;) {
        struct turf *turf = sched->line.at[i]->turf;
        struct entry *entry = challenger(sched, sched->line.at[i]);
        if (entry && parking_try(sched, entry))
            continue; /* the line has changed from here on */
        turf->leader = entry ? entry : turf->leader;
        i++;
    }
    sched->leaders_are_marked = true;
}

static Reason reason_of(struct sched *sched, const struct entry *entry, const char **detail)
{
    struct demand *demand = entry->demand;
    const struct obstacle *obstacle = demand_obstacle(sched, demand);
    *detail = obstacle->detail ? obstacle->detail : "";
    if (obstacle->reason)
        return obstacle->reason;
    if (entry->shortest >= demand_obstructed_from(sched, demand)) {
        *detail =
            obstacle->next->maintenance ? "Reserved for maintenance" : "Reserved for other jobs";
        return REASON__NODE_NOT_AVAILABLE;
    }
    if (lacks_licenses(sched, demand))
        return REASON__LICENSES;
    if (lacks_commons(sched, demand))
        return REASON__RESOURCES;
    mark_leaders(sched);
    return demand->turf->leader == entry ? REASON__RESOURCES : REASON__PRIORITY;
}

/* Of a job's reasons in several partitions, the one that is nearest to a start. */
static void explain(struct sched *sched, const struct ticket *ticket, struct arena *arena,
                    struct outlook *outlook)
{
    if (!ticket->entry_count)
        outlook->reason = ticket_bar(ticket, ticket->request->demands.at[0]);
    else if ((outlook->breach = sched_breach(sched, ticket->job, arena)))
        outlook->reason = REASON__LIMIT;
    for (size_t i = 0;
         !outlook->breach && i < ticket->entry_count && outlook->reason != REASON__RESOURCES; i++) {
        const char *detail;
        if (ticket->entry_count > 1 && !limits_allow(sched, ticket, ticket->entries[i].demand))
            continue;
        Reason reason = reason_of(sched, &ticket->entries[i], &detail);
        if (!outlook->reason || reason == REASON__RESOURCES || reason == REASON__PRIORITY) {
            outlook->reason = reason;
            outlook->detail = *detail ? arena_strdup(arena, detail) : "";
        }
    }
}

/* The demand that a listing shows: the first that the job could run by. */
static const struct demand *foremost(const struct ticket *ticket)
{
    const struct demand *open = ticket_open_demand(ticket);
    return open ? open : ticket->request->demands.at[0];
}

static bool is_in_sight(const struct sched *sched, seconds start)
{
    return start && start < sched->now + FARTHEST_IN_SIGHT;
}

uint32_t outlook_priority(struct sched *sched, const struct ticket *ticket)
{
    const struct allocation *allocation = ticket->job->allocation;
    uint32_t highest = 1;
    vec_each (demand, &ticket->request->demands) {
        if (allocation && sched->ranking && !ticket->priority_is_fixed &&
            !demand_matches(*demand, allocation))
            continue;
        uint32_t priority = line_priority(sched, ticket, *demand);
        highest = MAX(highest, priority);
    }
    return highest;
}

void sched_list_priorities(struct sched *sched, const struct job *job, PriorityListing *listing,
                           struct arena *arena)
{
    vec_each (demand, &job->ticket->request->demands) {
        JobPriority *row = MESSAGE_NEW(arena, job_priority);
        row->job = job->id;
        row->uid = job->owner->uid;
        row->user = job->owner->user;
        row->account = job->owner->account;
        factors_explain(sched, job->ticket, *demand, line_order(sched, job->ticket, *demand), row,
                        arena);
        MESSAGE_APPEND(arena, listing, jobs, row);
    }
}

struct outlook sched_outlook(struct sched *sched, const struct job *job, struct arena *arena)
{
    const struct ticket *ticket = job->ticket;
    struct outlook outlook = {
        .detail = "",
        .priority = outlook_priority(sched, ticket),
        .billing_milli = ticket->tenure ? tres_get(&ticket->tenure->tres, TRES_BILLING) : -1,
        .time_limit =
            job->time_limit ? job->time_limit : ticket_durations(ticket, foremost(ticket)).longest,
    };
    if (ticket->pledge)
        outlook.reason = REASON__RESOURCES;
    else if (ticket->enqueued)
        explain(sched, ticket, arena, &outlook);
    seconds start = MIN(ticket->expected_start ? ticket->expected_start : FOREVER,
                        patience_gives_way_at(sched, ticket));
    if (!outlook.breach && is_in_sight(sched, start))
        outlook.start_time = MAX(start, sched->now);
    return outlook;
}

static const char *planned_nodelist(const struct sched *sched, const struct planned_nodes *planned,
                                    uint32_t part, struct arena *arena)
{
    const char **names = ARENA_ARRAY(arena, const char *, planned->count);
    size_t count = 0;
    for (size_t i = 0; i < planned->count; i++)
        if (planned->at[i].part == part)
            names[count++] = sched->cluster->nodes.at[planned->at[i].node]->name;
    struct buf text = {0};
    hostlist_compress(&text, names, count);
    const char *nodelist = arena_strdup(arena, buf_text(&text));
    buf_free(&text);
    return nodelist;
}

void sched_estimate(const struct sched *sched, const struct job *job, uint32_t part,
                    struct arena *arena, PartTotals *totals)
{
    const struct ticket *ticket = job->ticket;
    totals->nodes = totals->tasks = 1;
    vec_each (shape, &foremost(ticket)->shapes)
        if (shape->part == part)
            *totals = shape_least_totals(shape, arena);
    if (part < ticket->request->partitions.count)
        totals->partitions = arena_strdup(arena, ticket->request->partitions.at[part]);
    if (ticket->planned && is_in_sight(sched, ticket->expected_start))
        totals->nodelist = planned_nodelist(sched, ticket->planned, part, arena);
}
