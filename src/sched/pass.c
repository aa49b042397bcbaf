/* A pass: walks through the waiting jobs in order, until one can start or none can.
 *
 * A walk keeps no place: after a start, an event or a pause, the next begins at the front. That is
 * cheap because what a walk learns stays with the demands. One that has failed is skipped until a
 * node that it could use gains room, or a job arrives that is shorter than those that failed. */
#include "sched/commons/commons.h"
#include "sched/walk.h"

enum {
    /* A pass that events have sent back this often runs to its end, whatever the budget. */
    MOST_RESTARTS = 3,
    /* Bookings that wait on a job with no time limit, which a turf may have beyond its depth. */
    MOST_OUT_OF_SIGHT = 16,
    /* Jobs of one demand whose limits keep them from booking, before a walk gives up on the rest.
     */
    MOST_PASSED_OVER = 128,
    SKIP_NS = 4,
};

static struct demand *demand_of(const struct heap_node *node)
{
    return CONTAINER_OF(node, struct demand, in_walk);
}

static bool has_earlier_candidate(const struct heap_node *a, const struct heap_node *b)
{
    return key_before(&demand_of(a)->candidate->key, &demand_of(b)->candidate->key);
}

void pass_init(struct sched *sched)
{
    sched->candidates.before = has_earlier_candidate;
}

/* ---- What has been learnt about a demand ---- */

static void note_gains(struct walk *walk)
{
    const struct fleet *fleet = &walk->sched->fleet;
    if (walk->fresh_as_of != fleet->gains)
        walk->fresh = fleet_fresh_gist(fleet);
    walk->fresh_as_of = fleet->gains;
}

/* Jobs of the demand that need this long, or longer, are known not to fit now. */
static inline seconds too_long_for(const struct walk *walk, const struct demand *demand)
{
    const struct fleet *fleet = &walk->sched->fleet;
    bool has_gained = gist_covers(walk->fresh, demand->need) || demand_has_news(demand, fleet);
    return has_gained && demand->tried_at != fleet->gains ? NEVER : demand->too_long;
}

static void note_failure(struct walk *walk, struct demand *demand, seconds too_long)
{
    demand->too_long = too_long;
    demand->tried_at = walk->sched->fleet.gains;
}

/* Changes with all that could give a booking to a demand for which no time was found. */
static inline uint64_t prospects_of(const struct sched *sched, const struct demand *demand)
{
    /* How far ahead a pod may book depends on how long it has waited. */
    uint64_t minutes = demand->concerns && demand->ties->gang ? (uint64_t)sched->now / MINUTE : 0;
    return sched->availability + fleet_tidings(&sched->fleet, demand->concerns) + minutes;
}

static bool is_plausible(struct walk *walk, struct demand *demand)
{
    if (place_is_plausible(&walk->sched->fleet, demand))
        return true;
    note_failure(walk, demand, 0);
    return false;
}

/* Jobs of the demand that need this long, or longer, are known to gain nothing by preempting. */
static inline seconds too_long_to_preempt(const struct walk *walk, struct demand *demand)
{
    return demand->preempts && walk->decision ? preempt_too_long(walk->sched, demand) : 0;
}

/* Whether any job could start if there were no bookings. If none could, they need no care. */
static bool has_any_chance(struct walk *walk)
{
    vec_each (demand, &walk->sched->line)
        if ((too_long_for(walk, *demand) && is_plausible(walk, *demand)) ||
            (*demand)->shortest < too_long_to_preempt(walk, *demand))
            return true;
    return false;
}

/* ---- One job ---- */

/* A job is not held back by the bookings of a lower tier or priority. They are made again, which
 * sends other jobs back to try: so that this ends, each job lifts them once for each event. */
static void lift_the_outranked(struct walk *walk, struct entry *entry)
{
    struct sched *sched = walk->sched;
    struct plan *plan = &sched->plan;
    if (sched->policy->planning != PLAN_BY_ORDER || entry->lifted_at == sched->stirs)
        return;
    for (size_t i = walk->kept; i < plan->bookings.count; i++) {
        const struct entry *other = plan->bookings.at[i].entry;
        if (other->key.precedence > entry->key.precedence &&
            bitset_overlaps(&other->demand->turf->nodes, &entry->demand->turf->nodes)) {
            entry->lifted_at = sched->stirs;
            plan_lift(sched, walk->kept, plan->bookings.count);
            note_gains(walk);
            return;
        }
    }
}

static bool try_to_start(struct walk *walk, struct entry *entry)
{
    struct sched *sched = walk->sched;
    struct demand *demand = entry->demand;
    if (!walk->decision || entry->shortest >= too_long_for(walk, demand) ||
        !is_plausible(walk, demand))
        return false;
    lift_the_outranked(walk, entry);
    seconds too_long = too_long_for(walk, demand);
    if (denial_stands(sched, entry)) {
        note_failure(walk, demand, too_long);
        return false;
    }
    struct view view = attempt_view(sched, entry->ticket, demand);
    if (attempt_now(sched, &view, entry->ticket, demand, walk->decision)) {
        sched->counters.backfilled += demand->turf->ahead != 0;
        return true;
    }
    sched->counters.failed_tries++;
    if (view.denied) {
        denial_note(sched, entry);
        note_failure(walk, demand, too_long);
        return false;
    }
    note_failure(walk, demand, view.hemmed ? plan_same_from(sched, entry->shortest) : 0);
    return false;
}

static void count_booking(struct sched *sched, const struct booking *booking)
{
    struct demand *demand = booking->entry->demand;
    struct turf *turf = demand->turf;
    limits_promise(sched, booking->entry, &booking->claim, PROMISE_BOOKED);
    turf->bookings++;
    if (booking->claim.span.from < sched->now + FARTHEST_IN_SIGHT)
        turf->bookings_in_sight++;
    else
        demand->out_of_sight_in = sched->walks;
    vec_each (rival, &turf->rivals)
        (*rival)->ahead++;
}

/* A job within the plan's depth: it starts, or it is booked. */
static bool lead(struct walk *walk, struct entry *entry)
{
    struct sched *sched = walk->sched;
    struct plan *plan = &sched->plan;
    size_t place = walk->kept;
    struct booking *own = entry->ticket->booked == entry && plan->bookings.at[place].entry == entry
                              ? &plan->bookings.at[place]
                              : NULL;
    if (!own || !plan_confirm(sched, own) || !limits_allow_claim(sched, entry, &own->claim)) {
        /* A booking that is late, or spoilt, must not lose its turn to those behind it. */
        bool spares_the_rest = own && sched->policy->planning == PLAN_TO_KEEP &&
                               own->claim.span.from >= sched->now &&
                               own->upheavals == sched->fleet.upheavals;
        plan_lift(sched, place, spares_the_rest ? place + 1 : plan->bookings.count);
        const struct booking *former = entry->ticket->former;
        if (former && former->entry == entry && !limits_allow_claim(sched, entry, &former->claim))
            plan_cancel(sched, entry->ticket);
        note_gains(walk);
        if ((walk->decision && plan_redeem(sched, entry, walk->decision)) ||
            try_to_start(walk, entry))
            return true;
        if (!plan_book(sched, place, entry)) {
            if (!denial_note_booking(sched, entry))
                entry->demand->unplannable_at = prospects_of(sched, entry->demand);
            return false;
        }
    }
    count_booking(sched, &plan->bookings.at[walk->kept++]);
    return false;
}

/* Each turf has its own depth, and a booking that may never come due does not use it up. Otherwise
 * a job that waits for a few nodes could leave large jobs to starve on all the others. */
static inline bool is_within_depth(const struct sched *sched, const struct demand *demand)
{
    const struct turf *turf = demand->turf;
    uint32_t depth = sched->plan.depth;
    return turf->bookings_in_sight < depth &&
           (turf->bookings < depth || (demand->out_of_sight_in != sched->walks &&
                                       turf->bookings - depth < MOST_OUT_OF_SIGHT));
}

/* Jobs of the demand that need this long, or longer, get no booking at this point of the walk. One
 * that waits for a reservation to pass would only keep it from a job that has use for it. */
static inline seconds too_long_to_lead(struct sched *sched, struct demand *demand)
{
    if (!is_within_depth(sched, demand) || demand->unplannable_at == prospects_of(sched, demand) ||
        (demand->passed_over_in == sched->walks && demand->passed_over >= MOST_PASSED_OVER))
        return 0;
    return demand_obstructed_from(sched, demand);
}

/* The same, for jobs that have any prospect: of a booking or of a start. */
static inline seconds too_long_to_visit(const struct walk *walk, struct demand *demand)
{
    seconds to_lead = too_long_to_lead(walk->sched, demand), to_start = too_long_for(walk, demand);
    seconds to_preempt = too_long_to_preempt(walk, demand);
    return MAX(MAX(to_lead, to_start), to_preempt);
}

static bool may_book(struct sched *sched, const struct entry *entry)
{
    struct demand *demand = entry->demand;
    if (limits_allow_booking(sched, entry))
        return true;
    demand->passed_over = demand->passed_over_in == sched->walks ? demand->passed_over + 1 : 1;
    demand->passed_over_in = sched->walks;
    return false;
}

static bool start_or_book(struct walk *walk, struct entry *entry)
{
    struct sched *sched = walk->sched;
    const struct entry *booked = entry->ticket->booked;
    bool is_booked_elsewhere = booked && key_before(&booked->key, &entry->key);
    bool leads = !is_booked_elsewhere && entry->shortest < too_long_to_lead(sched, entry->demand) &&
                 may_book(sched, entry);
    return leads ? lead(walk, entry) : try_to_start(walk, entry);
}

static bool take_turn(struct walk *walk, struct entry *entry)
{
    struct turn turn = {walk->kept, .decision = walk->decision};
    return walk_preempt(walk, entry, turn, BEFORE_TRYING) || start_or_book(walk, entry) ||
           walk_preempt(walk, entry, turn, AFTER_FAILING);
}

/* Gives a job its turn, and puts the next of its queue that has any prospect among the candidates.
 */
static bool visit(struct walk *walk, struct entry *entry)
{
    struct sched *sched = walk->sched;
    struct demand *demand = entry->demand;
    bool is_head = demand->head == entry;
    if (!parking_try(sched, entry)) {
        if (take_turn(walk, entry))
            return true;
    } else if (is_head) {
        walk->cursor--; /* its demand has moved down the line, to be met again */
        return false;
    }

    seconds too_long = too_long_to_visit(walk, demand);
    demand->candidate =
        demand->shortest < too_long ? queue_next(&demand->queue, &entry->key, too_long) : NULL;
    if (demand->candidate)
        heap_place(&sched->candidates, &demand->in_walk);
    return false;
}

/* ---- Walks ---- */

/* The next job in order, of those that might start or be booked. */
static struct entry *next_entry(struct walk *walk)
{
    struct sched *sched = walk->sched;
    struct heap_node *top = heap_top(&sched->candidates);
    for (; walk->cursor < sched->line.count; walk->cursor++) {
        struct demand *demand = sched->line.at[walk->cursor];
        if (demand->shortest >= too_long_to_visit(walk, demand))
            continue;
        if (top && key_before(&demand_of(top)->candidate->key, &demand->head_key))
            break;
        walk->cursor++;
        return demand->head;
    }
    if (!sched->candidates.slots.count)
        return NULL;
    heap_remove(&sched->candidates, top);
    return demand_of(top)->candidate;
}

/* Changes with the work that the next walk will not have to do again. */
static uint64_t progress(const struct sched *sched)
{
    return sched->counters.failed_tries + sched->counters.bookings_made + sched->limiter.parked;
}

static enum sched_result walk_with_plan(struct walk *walk, int64_t allowed_ns)
{
    struct sched *sched = walk->sched;
    sched->plan.is_stale = sched->policy->planning == PLAN_BY_ORDER && walk->decision &&
                           !walk->has_claims && !has_any_chance(walk);
    if (sched->plan.is_stale)
        return SCHED_IDLE;

    enum sched_result result = SCHED_IDLE;
    for (struct entry *entry; result == SCHED_IDLE && (entry = next_entry(walk));) {
        uint64_t before = progress(sched);
        walk->is_spoilt = parking_recall(sched, &entry->key);
        if (walk->is_spoilt)
            break;
        if (walk_serve_claims(walk, entry->demand, NULL) || visit(walk, entry))
            result = SCHED_START;
        else if (sched->fleet.work > allowed_ns && progress(sched) != before)
            result = SCHED_BUSY;
    }
    while (sched->candidates.slots.count)
        heap_remove(&sched->candidates, vec_last(&sched->candidates.slots).node);
    if (result == SCHED_IDLE && !walk->is_spoilt && walk_serve_claims(walk, NULL, NULL))
        result = SCHED_START;
    if (result == SCHED_IDLE && !walk->is_spoilt)
        walk->is_spoilt = parking_recall(sched, NULL);
    if (result == SCHED_IDLE && !walk->is_spoilt)
        plan_lift(sched, walk->kept, sched->plan.bookings.count);
    return result;
}

static enum sched_result walk_once(struct sched *sched, int64_t allowed_ns,
                                   struct decision *decision)
{
    struct walk walk = {sched, decision, .fresh_as_of = UINT64_MAX};
    note_gains(&walk);
    sched->walks++;
    walk.has_claims = sched->preemption && decision && guarantee_begin_walk(sched);
    vec_each (turf, &sched->turfs)
        (*turf)->ahead = (*turf)->bookings = (*turf)->bookings_in_sight = 0;
    enum sched_result result = sched->policy->planning == PLAN_NOTHING
                                   ? walk_strictly(&walk)
                                   : walk_with_plan(&walk, allowed_ns);
    sched->fleet.work += SKIP_NS * (int64_t)sched->line.count;
    if (result == SCHED_IDLE && (walk.is_spoilt || parking_recall(sched, NULL)))
        return SCHED_BUSY;
    return result;
}

static void finish(struct sched *sched)
{
    struct sched_counters *counters = &sched->counters;
    fleet_clear_fresh(&sched->fleet);
    plan_note_due(sched);
    patience_observe(sched);
    sched->pass_is_due = false;
    counters->passes++;
    counters->work += sched->pass_work;
    counters->last_pass_work = sched->pass_work;
    counters->longest_pass_work = MAX(counters->longest_pass_work, sched->pass_work);
    sched->pass_work = 0;
}

enum sched_result pass_run(struct sched *sched, int *budget, struct decision *decision)
{
    struct fleet *fleet = &sched->fleet;
    if (*budget <= 0)
        return SCHED_BUSY;
    if (!line_review(sched, INT64_C(1000) * *budget)) {
        sched->pass_work += sched_charge(sched, budget);
        return SCHED_BUSY;
    }
    if (sched->preemption && pledges_redeem(sched, decision)) {
        sched->counters.started++;
        return SCHED_START;
    }
    sched->restarts += sched->changes_at_pause && sched->changes_at_pause != fleet->changes;
    int64_t allowed_ns = sched->restarts < MOST_RESTARTS ? INT64_C(1000) * *budget : INT64_MAX;

    /* Bookings that move leave room, which jobs that the walk had passed may want. */
    enum sched_result result;
    uint64_t gains;
    do {
        gains = fleet->gains;
        result = walk_once(sched, allowed_ns, decision);
    } while (result == SCHED_IDLE ? gains != fleet->gains
                                  : result == SCHED_BUSY && fleet->work <= allowed_ns);

    sched->pass_work += sched_charge(sched, budget);
    sched->changes_at_pause = result == SCHED_BUSY ? fleet->changes : 0;
    if (result == SCHED_START && decision->is_pledge)
        result = SCHED_PREEMPT;
    sched->counters.started += result == SCHED_START;
    if (result == SCHED_IDLE) {
        sched->restarts = 0;
        finish(sched);
    }
    return result;
}

void pass_refresh_plan(struct sched *sched)
{
    if (!sched->plan.is_stale)
        return;
    while (walk_once(sched, INT64_MAX, NULL) == SCHED_BUSY)
        continue;
    sched->fleet.upheavals += sched->pass_is_due; /* some that it booked may be able to start */
    sched->pass_is_due = true;
}
