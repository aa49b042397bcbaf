/* What the other waiting jobs would do if the subject left the queue.
 *
 * The bookings ahead of it stand. Behind it, jobs may start on what was kept for it, and the next
 * in line is booked. A plan that has gone stale is made afresh here, and left stale. */
#include "sched/commons/commons.h"
#include "sched/inquiry/state.h"

enum {
    MOST_DECIDING_NS = 10000000,
    MOST_ESTIMATING_NS = 8000000,
    MOST_ESTIMATED = 2000, /* waiting jobs */
    TURN_NS = 500,
};

/* How far the sequel has got in one demand's queue. */
struct cursor {
    struct heap_node by_key;
    struct entry *entry;
    seconds too_long; /* to start now */
    bool may_book;
};

struct claims {
    uint32_t count;
    bool has_booking;                /* of which an array gets one */
    const struct booking *lingering; /* its old one, which is in the calendar until its turn */
};

struct sequel {
    struct inquiry *inquiry;
    struct heap cursors;
    struct map claims; /* by ticket */
    struct bitset closed;
    bool is_upheaval;
    int64_t most_work; /* of the inquiry, by the end of this walk */
};

static struct cursor *cursor_of(const struct heap_node *node)
{
    return CONTAINER_OF(node, struct cursor, by_key);
}

static bool is_earlier(const struct heap_node *a, const struct heap_node *b)
{
    return key_before(&cursor_of(a)->entry->key, &cursor_of(b)->entry->key);
}

/* ---- Moves ---- */

void move_set(struct inquiry *inquiry, struct move *move, bool is_made)
{
    if (move->is_made == is_made)
        return;
    move->is_made = is_made;
    if (move->claim.allocation)
        overlay_hold(inquiry, is_made ? 1 : -1, &move->claim);
    if (move->payer)
        limits_discount(inquiry->sched, move->payer, is_made ? 1 : -1);
}

static struct ticket *payer_for(struct inquiry *inquiry, const struct entry *entry,
                                const struct claim *claim)
{
    struct ticket *payer = ARENA_NEW(&inquiry->arena, struct ticket);
    struct charge *charge = payer->charge = ARENA_NEW(&inquiry->arena, struct charge);
    charge->charter = charter_of(entry->ticket, entry->demand);
    charge->allocation = claim->allocation;
    charge->usage_factor = charge->charter->usage_factor;
    charge->end = claim->span.until;
    payer->tenure = ARENA_NEW(&inquiry->arena, struct tenure);
    bill_allocation(inquiry->sched, entry->ticket, claim->allocation, &payer->tenure->tres);
    charge->tres = &payer->tenure->tres;
    return payer;
}

static struct claims *claims_of(struct sequel *sequel, const struct entry *entry)
{
    struct claims *claims = map_get(&sequel->claims, &entry->ticket, sizeof(struct ticket *));
    if (!claims) {
        claims = ARENA_NEW(&sequel->inquiry->arena, struct claims);
        map_put(&sequel->claims, &entry->ticket, sizeof(struct ticket *), claims);
    }
    return claims;
}

/* Whether some task of the job has no claim yet. */
static bool has_turn(struct sequel *sequel, const struct entry *entry)
{
    return entry->ticket != sequel->inquiry->subject &&
           claims_of(sequel, entry)->count < entry->ticket->tasks;
}

static void add_move(struct sequel *sequel, struct move move)
{
    struct inquiry *inquiry = sequel->inquiry;
    struct sched *sched = inquiry->sched;
    struct turf *turf = move.entry->demand->turf;
    vec_push(&inquiry->moves, move);
    move_set(inquiry, &vec_last(&inquiry->moves), true);
    claims_of(sequel, move.entry)->count += move.kind != MOVE_BLOCKS;
    claims_of(sequel, move.entry)->has_booking |= move.kind == MOVE_BOOKS;
    if (move.kind == MOVE_BOOKS || move.kind == MOVE_EXPECTED) {
        limits_promise(sched, move.entry, &move.claim, PROMISE_BOOKED);
        turf->bookings_in_sight += move.claim.span.from < sched->now + FARTHEST_IN_SIGHT;
    }
}

static void keep_booking(struct sequel *sequel, const struct booking *booking, bool is_made)
{
    add_move(sequel, (struct move){MOVE_BOOKS, booking->entry, booking->claim, .is_made = is_made});
}

static bool still_fits(const struct inquiry *inquiry, const struct claim *claim)
{
    return claim->span.from > inquiry->sched->now &&
           calendar_admits(&inquiry->calendar, claim, claim->span);
}

/* ---- One job's turn ---- */

static bool start(struct sequel *sequel, struct cursor *cursor)
{
    struct inquiry *inquiry = sequel->inquiry;
    struct sched *sched = inquiry->sched;
    const struct entry *entry = cursor->entry;
    if (entry->shortest >= cursor->too_long)
        return false;
    struct view view = trial_view(inquiry, entry);
    view.closed = &sequel->closed;
    struct decision decision;
    if (!trial_narrow(inquiry, &view, entry->demand) ||
        !attempt_now(sched, &view, entry->ticket, entry->demand, &decision)) {
        if (!view.denied)
            cursor->too_long = view.hemmed ? entry->shortest : 0;
        return false;
    }
    struct claim claim = view_claim(&view, entry->demand, decision.allocation);
    claim.span.until = sched->now + MIN(decision.time_limit, LONGEST_RUN);
    add_move(sequel, (struct move){MOVE_STARTS, entry, claim, .owns_claim = true,
                                   .payer = payer_for(inquiry, entry, &claim)});
    return true;
}

/* As in the plan, a job keeps the booking that it has unless there is an earlier one. */
static void book(struct sequel *sequel, struct cursor *cursor)
{
    struct inquiry *inquiry = sequel->inquiry;
    struct sched *sched = inquiry->sched;
    struct entry *entry = cursor->entry;
    if (claims_of(sequel, entry)->has_booking ||
        entry->shortest >= demand_obstructed_from(sched, entry->demand) ||
        !limits_allow_booking(sched, entry))
        return;
    const struct booking *former = NULL;
    vec_each (booking, &sched->plan.bookings)
        if (booking->entry == entry && !sequel->is_upheaval &&
            booking->upheavals == sched->fleet.upheavals && still_fits(inquiry, &booking->claim))
            former = booking;

    struct view view = trial_view(inquiry, entry);
    struct span starts = {sched->now + 1, former ? former->claim.span.from : NEVER};
    struct claim claim;
    if (attempt_later(&view, entry->ticket, entry->demand, starts, &claim))
        add_move(sequel, (struct move){MOVE_BOOKS, entry, claim, .owns_claim = true});
    else if (former)
        keep_booking(sequel, former, false);
    else
        cursor->may_book = view.denied;
}

static void block(struct sequel *sequel, const struct entry *entry)
{
    struct sched *sched = sequel->inquiry->sched;
    struct demand *demand = entry->demand;
    const struct calendar *calendar = &sequel->inquiry->calendar;
    struct span instant = {PRESENT, sched->now};
    if (demand_obstacle(sched, demand)->reason ||
        !calendar_has_licenses(calendar, demand->licenses, instant) ||
        !commons_are_open(calendar, demand, instant))
        return;
    add_move(sequel, (struct move){.kind = MOVE_BLOCKS, .entry = entry});
    bitset_unite(&sequel->closed, demand_closes(demand));
}

/* Each of these two returns the time from which later jobs of the demand need no turn. */
static seconds decide(struct sequel *sequel, struct cursor *cursor)
{
    struct sched *sched = sequel->inquiry->sched;
    struct entry *entry = cursor->entry;
    cursor->may_book &= entry->demand->turf->bookings_in_sight < sched->plan.depth;
    if (!cursor->may_book && !cursor->too_long && sched->plan.depth)
        return 0;
    if (!limits_allow(sched, entry->ticket, entry->demand))
        return NEVER;
    struct claims *claims = claims_of(sequel, entry);
    if (claims->lingering && claims->lingering->entry == entry) {
        overlay_hold(sequel->inquiry, -1, &claims->lingering->claim);
        claims->lingering = NULL;
        cursor->too_long = NEVER;
    }
    while (start(sequel, cursor))
        if (!has_turn(sequel, entry) || inquiry_work(sequel->inquiry) >= sequel->most_work)
            return NEVER;
    if (sched->policy->planning == PLAN_NOTHING) {
        block(sequel, entry);
        return 0;
    }
    if (cursor->may_book)
        book(sequel, cursor);
    return cursor->may_book ? NEVER : cursor->too_long;
}

static seconds estimate(struct sequel *sequel, struct cursor *cursor)
{
    struct sched *sched = sequel->inquiry->sched;
    const struct entry *entry = cursor->entry;
    struct claim claim;
    while (has_turn(sequel, entry) && inquiry_work(sequel->inquiry) < sequel->most_work &&
           limits_allow(sched, entry->ticket, entry->demand) &&
           trial_claim(sequel->inquiry, entry, AFRESH, (struct span){0, NEVER}, &claim))
        add_move(sequel, (struct move){MOVE_EXPECTED, entry, claim, .owns_claim = true});
    return NEVER;
}

/* ---- The whole ---- */

/* Gives the jobs their turns in order, and returns whether all had one within the time. */
static bool walk(struct sequel *sequel, seconds (*turn)(struct sequel *, struct cursor *),
                 bool may_start, int64_t allowed_ns)
{
    struct inquiry *inquiry = sequel->inquiry;
    struct sched *sched = inquiry->sched;
    struct cursor *cursors = ARENA_ARRAY(&inquiry->arena, struct cursor, sched->line.count);
    for (size_t i = 0; i < sched->line.count; i++) {
        cursors[i] = (struct cursor){
            .entry = sched->line.at[i]->head, .too_long = may_start ? NEVER : 0, .may_book = true};
        heap_place(&sequel->cursors, &cursors[i].by_key);
    }
    sequel->most_work = inquiry_work(inquiry) + allowed_ns;
    while (heap_top(&sequel->cursors) && inquiry_work(inquiry) < sequel->most_work) {
        struct cursor *cursor = cursor_of(heap_top(&sequel->cursors));
        struct entry *entry = cursor->entry;
        seconds too_long = has_turn(sequel, entry) ? turn(sequel, cursor) : NEVER;
        heap_remove(&sequel->cursors, &cursor->by_key);
        cursor->entry = queue_next(&entry->demand->queue, &entry->key, too_long);
        if (cursor->entry)
            heap_place(&sequel->cursors, &cursor->by_key);
        sched->fleet.work += TURN_NS;
    }
    sequel->cursors.slots.count = 0;
    return inquiry_work(inquiry) < sequel->most_work;
}

/* Keeps the bookings that the subject's going leaves alone. Returns whether that is all of them. */
static bool sort_bookings(struct sequel *sequel)
{
    struct inquiry *inquiry = sequel->inquiry;
    const struct sched *sched = inquiry->sched;
    const struct entry *own = inquiry->subject->booked;
    /* Licences and ties are in no node's journal, so their return has every booking made again. */
    sequel->is_upheaval = own && (own->demand->licenses || own->demand->ties);
    bool moves_singly = sched->policy->planning == PLAN_TO_KEEP && !sequel->is_upheaval;
    bool stands = !sched->plan.is_stale && !sequel->is_upheaval && !(moves_singly && own);
    vec_each (booking, &sched->plan.bookings) {
        bool is_own = booking->entry->ticket == inquiry->subject;
        stands &= !is_own;
        if (stands)
            keep_booking(sequel, booking, true);
        else if (moves_singly && !is_own)
            claims_of(sequel, booking->entry)->lingering = booking;
        else
            overlay_hold(inquiry, -1, &booking->claim);
    }
    return stands;
}

/* For the jobs that had no turn. */
static void keep_the_rest(struct sequel *sequel, bool is_out_of_time)
{
    vec_each (booking, &sequel->inquiry->sched->plan.bookings) {
        const struct claims *claims = claims_of(sequel, booking->entry);
        if (claims->lingering ||
            (is_out_of_time && has_turn(sequel, booking->entry) && !claims->has_booking &&
             still_fits(sequel->inquiry, &booking->claim)))
            keep_booking(sequel, booking, claims->lingering);
    }
}

void sequel_play(struct inquiry *inquiry)
{
    struct sched *sched = inquiry->sched;
    struct sequel sequel = {inquiry, .cursors.before = is_earlier};
    sched->walks++;
    vec_each (turf, &sched->turfs)
        (*turf)->bookings_in_sight = 0;
    bool may_start = !sched->plan.is_stale || sched->pass_is_due;
    if (!sort_bookings(&sequel) || !sched->plan.depth)
        keep_the_rest(&sequel, !walk(&sequel, decide, may_start, MOST_DECIDING_NS));
    inquiry->has_every_move = sched->counters.waiting <= MOST_ESTIMATED &&
                              walk(&sequel, estimate, false, MOST_ESTIMATING_NS);
    heap_free(&sequel.cursors);
    map_free(&sequel.claims);
    bitset_free(&sequel.closed);
}

void sequel_free(struct inquiry *inquiry)
{
    struct sched *sched = inquiry->sched;
    vec_each (move, &inquiry->moves) {
        if (move->payer) {
            move_set(inquiry, move, false);
            vec_free(&move->payer->tenure->tres);
        }
        if (move->owns_claim)
            allocation_destroy(move->claim.allocation);
    }
    vec_free(&inquiry->moves);

    /* The promises of the real plan take the place of the sequel's. */
    sched->walks++;
    for (size_t i = 0; !sched->plan.is_stale && i < sched->plan.bookings.count; i++) {
        const struct booking *booking = &sched->plan.bookings.at[i];
        limits_promise(sched, booking->entry, &booking->claim, PROMISE_BOOKED);
    }
}
