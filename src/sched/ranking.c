/* Keeping the keys of waiting jobs in step with their priorities, at a bounded cost. */
#include <math.h>

#include "sched/scheduler.h"

enum {
    /* The jobs that a period ranks again: this many, or as many for each start in the last. One
     * user counts for no more than a few, or whoever has a huge queue could never be ranked. */
    LEAST_ALLOWANCE = 2048,
    ALLOWANCE_PER_START = 2,
    MOST_COUNTED_PER_CLAIMANT = 128,
    /* One who has not been ranked for this many periods goes before any change of fair share. */
    PERIODS_OF_PATIENCE = 512,
    /* A change to the roster begins a period early, after a second for this many associations. */
    ASSOCIATIONS_PER_SECOND = 100,
    /* How late a job that led its turf may be, before it is shielded. */
    SHIELD_AFTER = HOUR,
    LONGEST_PROMISE = 3 * DAY,
    ASSOCIATION_NS = 200,
    RANK_NS = 2000,
};

void ranking_init(struct sched *sched)
{
    if (!sched->cluster->settings.priority.is_multifactor)
        return;
    sched->ranking = NEW(struct priorities);
    sched->ranking->settings = &sched->cluster->settings.priority;
    factors_init(sched);
}

void ranking_free(struct sched *sched)
{
    struct priorities *ranking = sched->ranking;
    if (!ranking)
        return;
    factors_free(sched);
    vec_each (claimant, &ranking->claimants)
        free(*claimant);
    vec_free(&ranking->claimants);
    vec_free(&ranking->due);
    vec_free(&ranking->shares);
    free(ranking);
}

static void hasten(const struct sched *sched)
{
    struct priorities *ranking = sched->ranking;
    seconds pause = (seconds)sched->roster->associations.count / ASSOCIATIONS_PER_SECOND;
    ranking->next_epoch = MIN(ranking->next_epoch, ranking->epoch + pause);
}

void ranking_follow_roster(struct sched *sched)
{
    if (sched->ranking)
        hasten(sched);
}

/* ---- Seats ---- */

/* It is allocated with the entries. */
static struct seat *seat_of(const struct ticket *ticket)
{
    return (struct seat *)(ticket->entries + ticket->request->demands.count);
}

static struct seat *seat_at(struct link *link)
{
    return link_item(link, offsetof(struct seat, link));
}

struct claimant *ranking_claimant(const struct priorities *ranking, const struct ticket *ticket)
{
    uint32_t index = ticket->sponsor->association->index;
    return index < ranking->claimants.count ? ranking->claimants.at[index] : NULL;
}

/* Changes when the factor of any of the claimant's jobs does. */
static double factor_of(const struct priorities *ranking, const struct claimant *claimant)
{
    double factor = fair_share_factor(&ranking->shares, claimant->association);
    vec_each (variant, &claimant->association->variants)
        factor += fair_share_factor(&ranking->shares, *variant);
    return factor;
}

void ranking_seat(struct sched *sched, struct ticket *ticket)
{
    struct priorities *ranking = sched->ranking;
    uint32_t index = ticket->sponsor->association->index;
    while (ranking->claimants.count <= index)
        vec_push(&ranking->claimants, NULL);
    if (!ranking->claimants.at[index])
        ranking->claimants.at[index] = NEW(struct claimant);

    struct claimant *claimant = ranking->claimants.at[index];
    if (!claimant->count++) {
        claimant->association = ticket->sponsor->association;
        claimant->ranked_factor = factor_of(ranking, claimant);
        claimant->ranked_in = ranking->periods;
        if (index >= ranking->shares.count || !ranking->shares.at[index].counts)
            hasten(sched);
    }
    seat_of(ticket)->ticket = ticket;
    list_append(&claimant->seats, &seat_of(ticket)->link);
}

/* Returns whether it was being lifted. */
static bool stop_lifting(struct claimant *claimant, const struct ticket *ticket)
{
    bool was_shielded = claimant->shielded == ticket, was_overdue = claimant->overdue == ticket;
    if (was_shielded)
        claimant->shielded = NULL;
    if (was_overdue)
        claimant->overdue = NULL;
    return was_shielded || was_overdue;
}

void ranking_unseat(struct sched *sched, struct ticket *ticket)
{
    struct priorities *ranking = sched->ranking;
    struct claimant *claimant = ranking_claimant(ranking, ticket);
    struct seat *seat = seat_of(ticket);
    if (ranking->cursor == seat)
        ranking->cursor = seat_at(list_after(&claimant->seats, &seat->link));
    link_remove(&seat->link);
    claimant->count--;
    stop_lifting(claimant, ticket);
}

void ranking_note_task(struct sched *sched, const struct ticket *array)
{
    if (!sched->ranking || !array->enqueued)
        return;
    seat_of(array)->promised = 0;
    if (stop_lifting(ranking_claimant(sched->ranking, array), array))
        line_rank_again(sched, array);
}

/* ---- Against starvation ---- */

/* Notes the start that the first booking of each turf gives its job. */
static void note_promises(struct sched *sched)
{
    vec_each (turf, &sched->turfs) {
        vec_each (booking, &sched->plan.bookings) {
            if (booking->entry->demand->turf != *turf)
                continue;
            struct seat *seat = seat_of(booking->entry->ticket);
            if (!seat->promised)
                seat->promised = MIN(booking->claim.span.from, sched->now + LONGEST_PROMISE);
            break;
        }
    }
}

/* One that waits on a limit, a reservation or a node that is down would gain nothing by a lift. */
static bool is_in_line(struct sched *sched, const struct ticket *ticket)
{
    for (size_t i = 0; i < ticket->entry_count; i++)
        if (!ticket->entries[i].is_aside &&
            !demand_obstacle(sched, ticket->entries[i].demand)->reason)
            return true;
    return false;
}

/* A user has one shielded job at a time, and one overdue job in each span of the policy's promise.
 * With more, a team that queued enough would be served in order of arrival whatever its share. */
static void consider_lifting(struct sched *sched, struct claimant *claimant,
                             const struct seat *seat)
{
    const struct ticket *ticket = seat->ticket;
    seconds promise = sched->policy->promise;
    if (ticket->priority_is_fixed || !is_in_line(sched, ticket)) {
        stop_lifting(claimant, ticket);
        return;
    }
    if (!claimant->shielded && seat->promised && sched->now >= seat->promised + SHIELD_AFTER)
        claimant->shielded = ticket;
    seconds since =
        MAX(MAX(ticket->job->submit_time, ticket->job->eligible_time), claimant->overdue_since);
    if (promise && !claimant->overdue && sched->now >= since + promise) {
        claimant->overdue = ticket;
        claimant->overdue_since = sched->now;
    }
}

/* ---- Periods ---- */

void ranking_reckon(const struct sched *sched, fair_shares *shares)
{
    const struct priorities *ranking = sched->ranking;
    fair_shares_prepare(shares, sched->roster);
    for (size_t i = 0; ranking && i < ranking->claimants.count; i++) {
        const struct claimant *claimant = ranking->claimants.at[i];
        shares->at[i].has_jobs =
            claimant && claimant->count && !claimant->association->variants.count;
    }
    fair_shares_compute(shares, sched->roster, sched->meters, &sched->cluster->settings.priority,
                        ranking ? &ranking->capacity : &(tres_vec){0});
}

static int compare_urgency(const void *left, const void *right)
{
    const struct claimant *const *a = left, *const *b = right;
    if ((*a)->urgency != (*b)->urgency)
        return COMPARE((*a)->urgency, (*b)->urgency);
    return COMPARE((*a)->association->index, (*b)->association->index);
}

/* Keeps the most urgent that the allowance covers. A move matters by its size, and by how near the
 * front it begins or ends. */
static void choose_due(struct priorities *ranking, size_t allowance)
{
    vec_each (each, &ranking->due) {
        struct claimant *claimant = *each;
        double was = claimant->ranked_factor, is = factor_of(ranking, claimant);
        claimant->urgency = fabs(is - was) * MAX(is, was) +
                            (double)(ranking->periods - claimant->ranked_in) / PERIODS_OF_PATIENCE;
    }
    vec_sort(&ranking->due, compare_urgency);
    size_t first = ranking->due.count;
    for (size_t counted = 0; first && counted < allowance;) {
        first--;
        counted += MIN(ranking->due.at[first]->count, (size_t)MOST_COUNTED_PER_CLAIMANT);
    }
    ranking->due.count -= first;
    memmove(ranking->due.at, ranking->due.at + first,
            ranking->due.count * sizeof(struct claimant *));
}

static void begin_period(struct sched *sched)
{
    struct priorities *ranking = sched->ranking;
    uint64_t starts = sched->counters.started - ranking->started;
    bool is_thorough = !ranking->periods || ranking->edition != sched->roster->edition ||
                       ranking->resets != meters_resets(sched->meters);
    if (!ranking->periods++)
        ranking->first_epoch = sched->now;
    ranking->epoch = sched->now;
    ranking->next_epoch = sched->now + ranking->settings->calc_period;
    ranking->started = sched->counters.started;
    ranking->edition = sched->roster->edition;
    ranking->resets = meters_resets(sched->meters);
    sched->reorders++;
    sched->fleet.work += ASSOCIATION_NS * (int64_t)sched->roster->associations.count;

    if (is_thorough)
        factors_follow_roster(sched);
    ranking_reckon(sched, &ranking->shares);
    note_promises(sched);
    vec_each (claimant, &ranking->claimants)
        if (*claimant && (*claimant)->count)
            vec_push(&ranking->due, *claimant);
    size_t allowance = MAX((size_t)LEAST_ALLOWANCE, ALLOWANCE_PER_START * starts);
    if (!is_thorough && sched->counters.waiting > allowance)
        choose_due(ranking, allowance);
}

seconds ranking_next_review(const struct sched *sched)
{
    return sched->ranking && sched->counters.waiting ? sched->ranking->next_epoch : FOREVER;
}

bool ranking_review(struct sched *sched, int64_t allowed_ns)
{
    struct priorities *ranking = sched->ranking;
    if (!ranking)
        return true;
    if (!ranking->due.count && ranking_next_review(sched) <= sched->now)
        begin_period(sched);
    for (; ranking->due.count; ranking->due.count--) {
        struct claimant *claimant = vec_last(&ranking->due);
        if (!ranking->cursor)
            ranking->cursor = seat_at(list_first(&claimant->seats));
        for (; ranking->cursor; sched->fleet.work += RANK_NS) {
            if (sched->fleet.work > allowed_ns)
                return false;
            struct seat *seat = ranking->cursor;
            ranking->cursor = seat_at(list_after(&claimant->seats, &seat->link));
            consider_lifting(sched, claimant, seat);
            line_rank_again(sched, seat->ticket);
        }
        claimant->ranked_factor = factor_of(ranking, claimant);
        claimant->ranked_in = ranking->periods;
    }
    return true;
}
