/* Trying one job against the moves of the others. */
#include "sched/inquiry/state.h"

enum {
    MOST_WORK_NS = 30000000,
    SURVEY_NS = 200, /* for each node, when a stand-in is adopted */
    /* A gap that only just fits would be gone before anyone could use it. */
    TYPING_TIME = 30,
};

struct inquiry *inquiry_open(struct sched *sched, const struct job *subject)
{
    struct inquiry *inquiry = NEW(struct inquiry);
    *inquiry = (struct inquiry){sched, subject->ticket, .work_before = sched->fleet.work};
    overlay_init(inquiry);
    sequel_play(inquiry);
    return inquiry;
}

void inquiry_close(struct inquiry *inquiry)
{
    sequel_free(inquiry);
    overlay_free(inquiry);
    bitset_free(&inquiry->roomy);
    inquiry->sched->fleet.work = inquiry->work_before;
    arena_free(&inquiry->arena);
    free(inquiry);
}

bool inquiry_is_spent(const struct inquiry *inquiry)
{
    return inquiry_work(inquiry) > MOST_WORK_NS;
}

void inquiry_charge(struct inquiry *inquiry, int64_t work_us)
{
    inquiry->sched->fleet.work += 1000 * work_us;
}

void inquiry_adopt(struct inquiry *inquiry, struct job *stand_in, const JobSpec *spec)
{
    struct sched *sched = inquiry->sched;
    size_t known = sched->requests.count;
    sched_adopt(sched, stand_in, spec);
    const struct request *request = stand_in->ticket->request;
    size_t surveys =
        (1 + request->softness.variants.count) * request->demands.count * spec->n_parts;
    if (sched->requests.count != known)
        sched->fleet.work += SURVEY_NS * (int64_t)(sched->fleet.count * surveys);
}

struct entry trial_entry(struct sched *sched, const struct ticket *ticket, struct demand *demand)
{
    struct entry entry = {
        .key = line_key(sched, ticket, demand, &(struct standing){.review = FOREVER}),
        .shortest = ticket_shortest(ticket, demand),
        .ticket = ticket->job->ticket,
        .demand = demand,
    };
    for (size_t i = 0; i < ticket->entry_count; i++)
        if (ticket->entries[i].demand == demand)
            entry.key = ticket->entries[i].key;
    return entry;
}

/* ---- Views ---- */

struct view trial_view(struct inquiry *inquiry, const struct entry *entry)
{
    struct view view = attempt_view(inquiry->sched, entry->ticket, entry->demand);
    view.calendar = &inquiry->calendar;
    return view;
}

struct view trial_bare_view(struct inquiry *inquiry, const struct entry *entry)
{
    vec_each (move, &inquiry->moves)
        move_set(inquiry, move, false);
    return trial_view(inquiry, entry);
}

bool trial_narrow(struct inquiry *inquiry, struct view *view, struct demand *demand)
{
    struct fleet *fleet = &inquiry->sched->fleet;
    if (!place_is_plausible(fleet, demand))
        return false;
    node_vec *nodes = fleet_scratch_nodes(fleet);
    vec_each (shape, &demand->shapes) {
        census_update(&shape->census, fleet, &shape->eligible, shape->need);
        census_list(&shape->census, fleet, nodes);
    }
    bitset_clear(&inquiry->roomy);
    vec_each (node, nodes)
        bitset_add(&inquiry->roomy, *node);
    view->among = &inquiry->roomy;
    return true;
}

/* Whether the job would be booked, were it to wait. */
static bool leads(const struct inquiry *inquiry, const struct entry *entry)
{
    struct sched *sched = inquiry->sched;
    uint32_t ahead = 0;
    vec_each (move, &inquiry->moves)
        ahead += move->kind == MOVE_BOOKS && move->entry->demand->turf == entry->demand->turf &&
                 key_before(&move->entry->key, &entry->key);
    return ahead < sched->plan.depth && !charter_of(entry->ticket, entry->demand)->never_books;
}

/* Makes the moves that the job must live with, and no others. */
static void arrange(struct inquiry *inquiry, const struct entry *entry, enum arrival arrival,
                    bool with_estimates)
{
    bool displaces = leads(inquiry, entry);
    bool outranks = inquiry->sched->policy->planning == PLAN_BY_ORDER;
    vec_each (move, &inquiry->moves) {
        const struct key *key = &move->entry->key;
        bool binds = key_before(key, &entry->key);
        if (move->kind == MOVE_STARTS)
            binds |= arrival == AFRESH;
        else if (move->kind == MOVE_BOOKS && !displaces)
            binds |= !outranks || key->precedence <= entry->key.precedence;
        else if (move->kind == MOVE_EXPECTED)
            binds &= with_estimates;
        move_set(inquiry, move, binds);
    }
}

/* ---- Trials ---- */

bool trial_claim(struct inquiry *inquiry, const struct entry *entry, enum arrival arrival,
                 struct span starts, struct claim *claim)
{
    struct sched *sched = inquiry->sched;
    if (demand_recurring_bar(sched, entry->demand, entry->shortest))
        return false;
    arrange(inquiry, entry, arrival, true);
    starts.from = MAX(starts.from, sched->now + 1);
    vec_each (move, &inquiry->moves)
        if (!sched->plan.depth && move->kind == MOVE_EXPECTED && move_is_ahead(move, entry))
            starts.from = MAX(starts.from, move->claim.span.from);
    struct view view = trial_view(inquiry, entry);
    return attempt_later(&view, entry->ticket, entry->demand, starts, claim);
}

static bool starts_now(struct inquiry *inquiry, const struct entry *entry,
                       const struct bitset *closed)
{
    struct sched *sched = inquiry->sched;
    struct view view = trial_view(inquiry, entry);
    view.closed = closed;
    seconds margin = entry->ticket == inquiry->subject ? 0 : TYPING_TIME;
    return trial_narrow(inquiry, &view, entry->demand) &&
           attempt_probe(sched, &view, entry->demand, entry->shortest + margin);
}

/* The search for victims reads the fleet's own calendar, so it is kept off the nodes of each move
 * that this lacks. */
static bool preempts(struct inquiry *inquiry, struct entry *entry, struct bitset *closed,
                     struct prospect *prospect)
{
    struct sched *sched = inquiry->sched;
    struct decision decision = {0};
    struct turn turn = {.closed = closed, .decision = &decision, .in_place_of = inquiry->subject};
    vec_each (booking, &sched->plan.bookings)
        turn.kept += key_before(&booking->entry->key, &entry->key);
    vec_each (move, &inquiry->moves)
        if (move->is_made && move->owns_claim)
            vec_each (grant, &move->claim.allocation->grants)
                bitset_add(closed, grant->node);
    bool has_decided = guarantee_try(sched, entry, turn) ||
                       (entry->demand->preempts && preempt_try(sched, entry, turn, AFTER_FAILING));
    overlay_refresh(inquiry);
    if (!has_decided)
        return false;

    allocation_destroy(decision.allocation);
    if (decision.is_pledge && !decision.victim_count)
        return false; /* it waits for jobs that are leaving, for who knows how long */
    prospect->start = sched->now;
    prospect->victims = (uint32_t)decision.victim_count;
    for (size_t i = 0; i < decision.victim_count; i++)
        prospect->start = MAX(prospect->start, sched->now + decision.victims[i].grace);
    return true;
}

static struct prospect try_by(struct inquiry *inquiry, struct entry *entry, enum arrival arrival,
                              struct span starts)
{
    struct sched *sched = inquiry->sched;
    struct prospect prospect = {0};
    arrange(inquiry, entry, arrival, false);
    if (!limits_allow(sched, entry->ticket, entry->demand))
        return prospect;

    struct bitset closed = {0};
    bool passes = false;
    vec_each (move, &inquiry->moves) {
        if (move->kind == MOVE_BLOCKS && move_is_ahead(move, entry))
            bitset_unite(&closed, &move->entry->demand->turf->nodes);
        passes |= move->kind == MOVE_BOOKS && move_is_ahead(move, entry);
    }
    struct claim claim;
    bool is_present = starts.from <= sched->now;
    if (is_present && starts_now(inquiry, entry, &closed)) {
        prospect = (struct prospect){sched->now, .backfills = passes};
    } else if (!(is_present && sched->preemption && preempts(inquiry, entry, &closed, &prospect)) &&
               (inquiry->has_every_move || leads(inquiry, entry)) &&
               trial_claim(inquiry, entry, arrival, starts, &claim)) {
        if (claim.span.from < sched->now + FARTHEST_IN_SIGHT)
            prospect.start = claim.span.from;
        allocation_destroy(claim.allocation);
    }
    bitset_free(&closed);
    return prospect;
}

static struct prospect try_stage(struct inquiry *inquiry, const struct ticket *ticket,
                                 const struct request *request, enum arrival arrival,
                                 struct span starts)
{
    struct sched *sched = inquiry->sched;
    struct prospect best = {0};
    vec_each (demand, &request->demands) {
        if (best.start == sched->now || ticket_bar(ticket, *demand))
            continue;
        struct entry entry = trial_entry(sched, ticket, *demand);
        struct prospect prospect = try_by(inquiry, &entry, arrival, starts);
        if (prospect.start && (!best.start || prospect.start < best.start))
            best = prospect;
    }
    return best;
}

struct prospect inquiry_try(struct inquiry *inquiry, const struct job *job, enum arrival arrival)
{
    const struct request *origin = ticket_origin(job->ticket);
    struct span starts = {inquiry->sched->now, NEVER};
    vec_each (stage, &origin->softness.holdouts) {
        starts.until = patience_end(inquiry->sched, job->ticket, stage);
        if (starts.from >= starts.until)
            continue;
        struct prospect prospect = try_stage(inquiry, job->ticket, stage->variant, arrival, starts);
        if (prospect.start)
            return prospect;
        starts.from = starts.until;
    }
    return try_stage(inquiry, job->ticket, origin, arrival, (struct span){starts.from, NEVER});
}

static const struct request *request_now(const struct sched *sched, const struct ticket *ticket)
{
    const struct holdout *stage = patience_stage(sched, ticket);
    return stage ? stage->variant : ticket_origin(ticket);
}

struct fitting inquiry_fit(struct inquiry *inquiry, const struct job *job, struct arena *arena)
{
    struct sched *sched = inquiry->sched;
    struct fitting fitting = {0};
    vec_each (demand, &request_now(inquiry->sched, job->ticket)->demands) {
        if (ticket_bar(job->ticket, *demand))
            continue;
        struct entry entry = trial_entry(sched, job->ticket, *demand);
        struct view view = trial_bare_view(inquiry, &entry);
        if (trial_narrow(inquiry, &view, *demand) &&
            attempt_probe(sched, &view, *demand, entry.shortest))
            return (struct fitting){.fits = true};
        fitting.given_up |= view.given_up;
        if (view.denied && !fitting.denial)
            fitting.denial =
                limits_describe(&view.allowance, &(struct hold){.rule = view.denied}, arena);
    }
    return fitting;
}

bool inquiry_fit_idle(struct inquiry *inquiry, const struct job *job)
{
    vec_each (demand, &request_now(inquiry->sched, job->ticket)->demands)
        if (!ticket_bar(job->ticket, *demand) && !demand_obstacle(inquiry->sched, *demand)->reason)
            return true;
    return false;
}
