#include "sched/preempt/rehearsal.h"

#include "sched/fit.h"

enum {
    LIFT_NS = 500
};

void rehearsal_begin(struct rehearsal *rehearsal, struct search *search)
{
    *rehearsal = (struct rehearsal){
        .search = search,
        .most = NEW_ARRAY(struct portion, search->sched->fleet.count),
    };
    search->view.among = &rehearsal->among;
}

void rehearsal_end(struct rehearsal *rehearsal)
{
    bitset_clear(&rehearsal->among);
    vec_each (leaver, &rehearsal->leavers)
        rehearsal_put_back(rehearsal, *leaver);
    rehearsal->search->view.among = NULL;
    bitset_free(&rehearsal->among);
    vec_free(&rehearsal->leavers);
    free(rehearsal->most);
}

static void measure(struct rehearsal *rehearsal, uint32_t node)
{
    struct view *view = &rehearsal->search->view;
    struct portion most = {0}, *known = &rehearsal->most[node];
    vec_each (shape, &rehearsal->search->hunter->demand->shapes) {
        const amount *room =
            bitset_has(&shape->eligible, node) ? view_room(view, shape, node, NULL) : NULL;
        if (room && fit_most(shape, &view->fleet->hosts[node], room, &most))
            break;
        most = (struct portion){0};
    }
    rehearsal->holders += !!most.of[WORKERS] - !!known->of[WORKERS];
    for (int kind = 0; kind < DEALT_KINDS; kind++)
        rehearsal->sums[kind] += (int64_t)most.of[kind] - known->of[kind];
    *known = most;
}

static void set_lifted(struct rehearsal *rehearsal, struct resident *resident, bool lifted)
{
    if (resident->is_lifted == lifted)
        return;
    struct fleet *fleet = &rehearsal->search->sched->fleet;
    struct claim claim = ticket_claim(resident->ticket);
    resident->is_lifted = lifted;
    calendar_hold(&fleet->calendar, lifted ? -1 : 1, &claim);
    if (rehearsal->search->is_held)
        limits_discount(rehearsal->search->sched, resident->ticket, lifted ? -1 : 1);
    vec_each (grant, &claim.allocation->grants) {
        fleet->work += LIFT_NS;
        if (bitset_has(&rehearsal->among, grant->node))
            measure(rehearsal, grant->node);
    }
}

void rehearsal_lift(struct rehearsal *rehearsal, struct resident *resident)
{
    set_lifted(rehearsal, resident, true);
}

void rehearsal_put_back(struct rehearsal *rehearsal, struct resident *resident)
{
    set_lifted(rehearsal, resident, false);
}

void rehearsal_pass_over(struct rehearsal *rehearsal, struct resident *resident)
{
    if (resident_is_leaving(resident) && !resident->is_lifted) {
        vec_push(&rehearsal->leavers, resident);
        rehearsal_lift(rehearsal, resident);
    }
}

void rehearsal_open(struct rehearsal *rehearsal, uint32_t node)
{
    struct sched *sched = rehearsal->search->sched;
    if (bitset_has(&rehearsal->among, node) || !bitset_has(&sched->fleet.usable, node))
        return;
    vec_each (resident, &sched->preemption->residents[node])
        rehearsal_pass_over(rehearsal, *resident);
    bitset_add(&rehearsal->among, node);
    measure(rehearsal, node);
}

bool rehearsal_is_plausible(const struct rehearsal *rehearsal)
{
    const struct demand *demand = rehearsal->search->hunter->demand;
    const struct shape *shape = demand->shapes.at;
    return rehearsal->holders >= shape->min_nodes &&
           (demand->shapes.count > 1 ||
            (rehearsal->sums[WORKERS] >= shape->total.of[WORKERS] &&
             rehearsal->sums[LOOSE_DEVICES] >= shape->total.of[LOOSE_DEVICES]));
}

/* place() knows only the limits on amounts, and not those on jobs or time. */
static bool is_still_held(const struct search *search)
{
    return search->is_held && limits_hold(&search->view.allowance, search->hunter->demand).rule;
}

struct allocation *rehearsal_place(struct rehearsal *rehearsal)
{
    struct search *search = rehearsal->search;
    if (!rehearsal_is_plausible(rehearsal) || is_still_held(search))
        return NULL;
    struct allocation *allocation = place(&search->view, search->hunter->demand);
    search->was_denied |= !allocation && search->view.denied;
    if (!allocation || search_accepts(search, allocation))
        return allocation;
    allocation_destroy(allocation);
    return NULL;
}

bool rehearsal_fits(struct rehearsal *rehearsal)
{
    struct allocation *allocation = rehearsal_place(rehearsal);
    bool fits = allocation;
    allocation_destroy(allocation);
    return fits;
}
