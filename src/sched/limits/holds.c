/* Whether its limits let a job start, or be promised a start. */
#include "base/sizes.h"
#include "sched/scheduler.h"

struct allowance limits_allowance(struct sched *sched, const struct ticket *ticket,
                                  const struct demand *demand)
{
    seconds duration = ticket_shortest(ticket, demand);
    return (struct allowance){sched, ticket, charter_of(ticket, demand), .duration = duration};
}

seconds limits_default_time(const struct ticket *ticket, const struct demand *demand,
                            seconds longest)
{
    const struct charter *charter = charter_of(ticket, demand);
    longest = MIN(longest, MAX(charter->most_time, 1));
    vec_each (rule, &charter->rules) {
        amount milli = rule->kind == LIMIT__KIND__MAX_TRES_MINS_PER_JOB && demand->footprint
                           ? tres_get(&demand->footprint->given, rule->tres)
                           : 0;
        if (milli && rule->value / milli < longest / MINUTE)
            longest = MIN(longest, MAX(rule->value / milli, 1) * MINUTE);
    }
    return longest;
}

static amount least_cost(const struct allowance *allowance, const struct footprint *footprint,
                         const struct rule *rule)
{
    const tres_vec *least =
        rule->kind == LIMIT__KIND__MAX_TRES_PER_NODE ? &footprint->on_a_node : &footprint->given;
    return rule_cost(allowance->charter, rule, tres_get(least, rule->tres), allowance->duration);
}

/* The first rule that even the least of the job would break. One that it could never meet comes
 * before one that other jobs have used up. */
static struct hold hold_by_sums(const struct allowance *allowance,
                                const struct footprint *footprint)
{
    struct hold hold = {0};
    vec_each (rule, &allowance->charter->rules) {
        if (!rule->kind)
            return (struct hold){.rule = rule};
        if (rule->kind == LIMIT__KIND__MIN_TRES_PER_JOB) {
            amount asked = tres_get(&footprint->asked, rule->tres);
            if (asked < rule->value)
                return (struct hold){.rule = rule, .wanted = asked};
            continue;
        }
        amount cost = least_cost(allowance, footprint, rule);
        if (cost > rule->value)
            return (struct hold){.rule = rule, .wanted = cost};
        if (!hold.rule && cost && !rule_counts_nodes(rule) &&
            cost > allowance_left(allowance, rule))
            hold = (struct hold){.rule = rule, .wanted = cost};
    }
    return hold;
}

/* A job that may not have all the nodes that it needs must share some with its payer's others. */
static struct hold hold_by_crowding(const struct allowance *allowance, struct demand *demand)
{
    struct hold hold = {0};
    vec_each (rule, &allowance->charter->rules) {
        if (!rule_counts_nodes(rule))
            continue;
        amount left = allowance_left(allowance, rule);
        amount wanted = tres_get(&demand->footprint->given, TRES_NODE);
        if (left < wanted && hold.crowding != CROWDED_ON_OWN)
            hold = (struct hold){rule, wanted, rule_bit(allowance->charter, rule),
                                 .crowding = left < MILLI ? CROWDED_ON_OWN : CROWDED_ON_ANY};
    }
    if (!hold.rule || allowance->less)
        return hold;
    struct view view = attempt_view(allowance->sched, allowance->ticket, demand);
    if (allowance->ticket->charge ||
        attempt_probe(allowance->sched, &view, demand, allowance->duration))
        return (struct hold){0};
    hold.others |= view.pinched;
    hold.is_hemmed = view.hemmed;
    return hold;
}

/* Whether some choice of nodes and types is allowed. Reservations come and go, so a job in one is
 * judged on all the nodes of its partition. */
static struct hold hold_by_placing(const struct allowance *allowance, struct demand *demand)
{
    struct sched *sched = allowance->sched;
    struct view view = {&sched->fleet, &sched->mix, .among = &demand->footprint->samples,
                        .allowance = *allowance};
    view.allowance.has_all_nodes = true;
    const struct allocation *example = demand->footprint->example;
    if (example && !allowance_broken_by(&view.allowance, example, &(rule_set){0}))
        return (struct hold){0};
    struct allocation *allocation = place(&view, demand);
    struct hold hold = {.rule = allocation ? NULL : view.denied, .others = view.pinched};
    allocation_destroy(allocation);
    return hold;
}

struct hold limits_hold(const struct allowance *allowance, struct demand *demand)
{
    if (!allowance->charter->rules.count)
        return (struct hold){0};
    const struct footprint *footprint = footprint_of(allowance->sched, demand);
    struct hold hold = hold_by_sums(allowance, footprint);
    if (!hold.rule && allowance_binds(allowance) && !footprint->is_exact)
        hold = hold_by_placing(allowance, demand);
    return hold.rule ? hold : hold_by_crowding(allowance, demand);
}

bool limits_allow(struct sched *sched, const struct ticket *ticket, struct demand *demand)
{
    struct allowance allowance = limits_allowance(sched, ticket, demand);
    return !limits_hold(&allowance, demand).rule;
}

/* ---- Promises ---- */

bool limits_allow_promise(struct sched *sched, const struct entry *entry, enum promise promise)
{
    struct allowance allowance = limits_allowance(sched, entry->ticket, entry->demand);
    allowance.less = promise;
    return !limits_hold(&allowance, entry->demand).rule;
}

bool limits_allow_booking(struct sched *sched, const struct entry *entry)
{
    const struct charter *charter = charter_of(entry->ticket, entry->demand);
    if (charter->never_books)
        return false;
    if (!charter->rules.count)
        return true;
    if (charter->least_priority_to_book &&
        line_priority(sched, entry->ticket, entry->demand) < charter->least_priority_to_book)
        return false;
    return !denial_bars_booking(sched, entry) && limits_allow_promise(sched, entry, PROMISE_BOOKED);
}

bool limits_allow_claim(struct sched *sched, const struct entry *entry, const struct claim *claim)
{
    if (denial_lapse(sched, entry))
        return false;
    struct allowance allowance = limits_allowance(sched, entry->ticket, entry->demand);
    allowance.less = PROMISE_BOOKED;
    seconds length = claim->span.until - claim->span.from;
    rule_set broken = 0;
    return !allowance_broken_by(&allowance, claim->allocation, &broken) &&
           allowance_longest(&allowance, claim->allocation, length) == length;
}

void limits_promise(struct sched *sched, const struct entry *entry, const struct claim *claim,
                    enum promise promise)
{
    const struct charter *charter = charter_of(entry->ticket, entry->demand);
    if (!charter->rules.count || entry->ticket->charge)
        return;
    const tres_vec *bill = &footprint_of(sched, entry->demand)->given;
    if (claim) {
        bill_allocation(sched, entry->ticket, claim->allocation, &sched->limiter.bill);
        bill = &sched->limiter.bill;
    }
    seconds duration = claim ? claim->span.until - claim->span.from : entry->shortest;
    vec_each (rule, &charter->rules)
        if (rule->measure)
            counter_promise(sched, rule->counter, promise, rule->measure, rule->tres,
                            rule_cost(charter, rule, tres_get(bill, rule->tres), duration));
}
