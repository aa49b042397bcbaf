/* Without a plan, the first job that must wait closes the nodes of its partition to the rest. */
#include "sched/commons/commons.h"
#include "sched/walk.h"

typedef VEC(struct demand *) demand_vec;

/* A job that waits in one partition is not kept from another by itself, nor by those that it holds
 * up: each would wait for the other. */
static void find_closed_to(const struct entry *entry, const demand_vec *blocked,
                           struct bitset *closed)
{
    struct bitset held_up = {0};
    bitset_clear(closed);
    vec_each (each, blocked) {
        const struct bitset *nodes = demand_closes(*each);
        bool is_own = (*each)->head->ticket == entry->ticket || bitset_overlaps(&held_up, nodes);
        bitset_unite(is_own ? &held_up : closed, nodes);
    }
    bitset_free(&held_up);
}

enum sched_result walk_strictly(struct walk *walk)
{
    struct sched *sched = walk->sched;
    struct span instant = {PRESENT, sched->now};
    struct bitset closed = {0}, closed_by_others = {0};
    demand_vec blocked = {0};
    bool started = false;
    for (size_t i = 0; !started && i < sched->line.count; i++) {
        walk->is_spoilt = parking_recall(sched, &sched->line.at[i]->head_key);
        if (walk->is_spoilt)
            break;
        struct demand *demand = sched->line.at[i];
        if (parking_try(sched, demand->head)) {
            i--; /* another head has taken its place */
            continue;
        }
        started = walk_serve_claims(walk, demand, &closed);
        struct turn turn = {0, &closed, .decision = walk->decision};
        bool is_behind = demand->turf->ahead;
        if (!started && demand->head->ticket->entry_count > 1) {
            find_closed_to(demand->head, &blocked, &closed_by_others);
            turn.closed = &closed_by_others;
            is_behind = is_behind && bitset_covers(turn.closed, demand_closes(demand));
        }
        if (started || is_behind || demand_obstacle(sched, demand)->reason)
            continue;
        if (!calendar_has_licenses(&sched->fleet.calendar, demand->licenses, instant) ||
            !commons_are_open(&sched->fleet.calendar, demand, instant)) {
            started = walk_preempt(walk, demand->head, turn, AFTER_FAILING);
            continue;
        }
        struct view view = attempt_view(sched, demand->head->ticket, demand);
        view.closed = turn.closed;
        started = walk_preempt(walk, demand->head, turn, BEFORE_TRYING) ||
                  (place_is_plausible(&sched->fleet, demand) &&
                   attempt_now(sched, &view, demand->head->ticket, demand, walk->decision)) ||
                  walk_preempt(walk, demand->head, turn, AFTER_FAILING);
        sched->counters.failed_tries += !started;
        if (!demand->turf->ahead++)
            vec_push(&blocked, demand);
        bitset_unite(&closed, demand_closes(demand));
    }
    started = started || (!walk->is_spoilt && walk_serve_claims(walk, NULL, &closed));
    vec_free(&blocked);
    bitset_free(&closed_by_others);
    bitset_free(&closed);
    return started ? SCHED_START : SCHED_IDLE;
}
