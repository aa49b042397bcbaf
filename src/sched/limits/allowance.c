#include "sched/limits/allowance.h"

#include "base/sizes.h"
#include "sched/pick.h"
#include "sched/scheduler.h"

enum {
    COST_NS = 300
};

/* What has been pledged to a job is still its own to take. Its nodes are paid for. */
static amount used_by_others(const struct allowance *allowance, const struct rule *rule)
{
    bool has_pledge = allowance->ticket->charge && !rule_counts_nodes(rule);
    if (has_pledge)
        limits_discount(allowance->sched, allowance->ticket, -1);
    amount used = counter_read(allowance->sched, rule->counter, rule->measure, rule->tres);
    if (has_pledge)
        limits_discount(allowance->sched, allowance->ticket, 1);
    return used;
}

static bool is_all_left(const struct allowance *allowance, const struct rule *rule)
{
    return allowance->is_alone || !rule->measure ||
           (allowance->has_all_nodes && rule_counts_nodes(rule));
}

amount allowance_left(const struct allowance *allowance, const struct rule *rule)
{
    const struct sched *sched = allowance->sched;
    if (is_all_left(allowance, rule))
        return rule->value;
    return rule->value - used_by_others(allowance, rule) -
           counter_promised(sched, rule->counter, allowance->less, rule->measure, rule->tres);
}

amount allowance_most(const struct allowance *allowance, const struct rule *rule)
{
    if (!rule->has_tres || rule->kind == LIMIT__KIND__MIN_TRES_PER_JOB)
        return PLENTY;
    return rule_most(allowance->charter, rule, allowance_left(allowance, rule),
                     allowance->duration);
}

/* Whether the rule counts the node already. */
static bool is_paid_for(const struct allowance *allowance, const struct rule *rule, uint32_t node)
{
    return rule_counts_nodes(rule) && !is_all_left(allowance, rule) &&
           counter_has_node(&allowance->sched->limiter.counters, rule->counter, node);
}

/* ---- Whole allocations ---- */

/* The most that the job has on any node, where it may have several parts. */
static amount most_on_a_node(struct sched *sched, const struct allocation *allocation, tres_id tres)
{
    tres_vec *bill = &sched->limiter.grant_bill;
    const struct grant *end = allocation->grants.at + allocation->grants.count;
    bool has_parts = allocation->partitions.count > 1;
    amount most = 0;
    vec_each (grant, &allocation->grants) {
        amount here = 0;
        for (const struct grant *other = grant; other < (has_parts ? end : grant + 1); other++) {
            if (other->node != grant->node)
                continue;
            bill_grant(sched, allocation->partitions.at[0], other, bill);
            here += tres_get(bill, tres);
        }
        most = MAX(most, tres == TRES_NODE ? MILLI : here);
    }
    return most;
}

static amount held_under(const struct allowance *allowance, const struct rule *rule,
                         const struct allocation *allocation, const tres_vec *bill)
{
    if (rule->kind == LIMIT__KIND__MAX_TRES_PER_NODE)
        return most_on_a_node(allowance->sched, allocation, rule->tres);
    amount held = tres_get(bill, rule->tres);
    for (size_t i = 0; rule->tres == TRES_NODE && i < allocation->grants.count; i++) {
        const struct grant *grant = &allocation->grants.at[i];
        if (is_paid_for(allowance, rule, grant->node) && !bill_repeats_node(allocation, grant))
            held -= MILLI;
    }
    return held;
}

const struct rule *allowance_broken_by(const struct allowance *allowance,
                                       const struct allocation *allocation, rule_set *broken)
{
    if (!allowance_binds(allowance))
        return NULL;
    tres_vec *bill = &allowance->sched->limiter.bill;
    const struct rule *first = NULL;
    bill_allocation(allowance->sched, allowance->ticket, allocation, bill);
    vec_each (rule, &allowance->charter->rules) {
        if (!rule->has_tres ||
            held_under(allowance, rule, allocation, bill) <= allowance_most(allowance, rule))
            continue;
        first = first ? first : rule;
        *broken |= rule_bit(allowance->charter, rule);
    }
    return first;
}

static bool lasts(const struct allowance *allowance, const tres_vec *bill, seconds duration)
{
    vec_each (rule, &allowance->charter->rules) {
        amount milli = tres_get(bill, rule->tres);
        amount cost = rule_cost(allowance->charter, rule, milli, duration);
        if (cost > rule_cost(allowance->charter, rule, milli, allowance->duration) &&
            cost > allowance_left(allowance, rule))
            return false;
    }
    return true;
}

seconds allowance_longest(const struct allowance *allowance, const struct allocation *allocation,
                          seconds longest)
{
    if (!allowance->charter || !allowance->charter->rules.count || longest <= allowance->duration)
        return longest;
    tres_vec *bill = &allowance->sched->limiter.bill;
    bill_allocation(allowance->sched, allowance->ticket, allocation, bill);
    if (lasts(allowance, bill, longest))
        return longest;
    seconds good = 0, bad = DIV_CEIL(MIN(longest, LONGEST_RUN) - allowance->duration, MINUTE);
    while (bad - good > 1) {
        seconds minutes = good + (bad - good) / 2;
        if (lasts(allowance, bill, allowance->duration + minutes * MINUTE))
            good = minutes;
        else
            bad = minutes;
    }
    return allowance->duration + good * MINUTE;
}

/* ---- One node ---- */

static amount most_under(const struct view *view, const amount *most, const struct rule *rule)
{
    return most ? most[rule - view->allowance.charter->rules.at]
                : allowance_most(&view->allowance, rule);
}

/* The least of the device that the shape would take, or 0 if it has no use for it. */
static amount piece_of(const struct shape *shape, const struct device *device)
{
    if (shape->exclusive)
        return MILLI;
    vec_each (ask, &shape->asks)
        if (ask_piece_of(ask, device))
            return ask_piece_of(ask, device);
    return 0;
}

/* Returns whether it took any. A share may come from any device, so those stay or go together. */
static bool keep_devices(struct tariff *tariff, const struct shape *shape, const struct host *host,
                         tres_id type, amount most, amount *room)
{
    bool took = false;
    for (uint32_t lane = LANE_DEVICES; lane < host->device_end; lane++) {
        const struct device *device = host_device(host, lane);
        amount piece = room[lane] > 0 ? piece_of(shape, device) : 0;
        if (!piece || bill_device(tariff, device->kind, device->type).of_type != type)
            continue;
        amount kept = most >= piece ? room[lane] : 0;
        if (piece == MILLI) {
            kept = MIN(kept, most) / MILLI * MILLI;
            most -= kept;
        }
        took |= room[lane] - kept >= piece;
        room[lane] = kept;
    }
    return took;
}

void steer_room(struct view *view, const struct shape *shape, const struct host *host,
                const amount *most, amount *room)
{
    const struct charter *charter = view->allowance.charter;
    vec_each (rule, &charter->rules)
        if (rule->is_typed && keep_devices(view->allowance.sched->tariff, shape, host, rule->tres,
                                           most_under(view, most, rule), room))
            view->pinched |= rule_bit(charter, rule);
}

static const tres_vec *bill_portion(struct view *view, const struct shape *shape,
                                    const struct host *host, const amount *room,
                                    struct portion portion)
{
    struct sched *sched = view->allowance.sched;
    amount *after = memcpy(view->fleet->scratch[1], room, host->width * sizeof *room);
    struct grant grant;
    pick_portion(&(struct pick){shape, host, portion, NULL, NULL}, after, &grant);
    bill_grant(sched, view->allowance.charter->partition, &grant, &sched->limiter.grant_bill);
    vec_free(&grant.devices);
    view->fleet->work += COST_NS;
    return &sched->limiter.grant_bill;
}

static amount cost_under(const struct view *view, const struct rule *rule, const struct host *host,
                         const tres_vec *bill)
{
    bool is_free = !rule->has_tres || is_paid_for(&view->allowance, rule, host->index);
    return is_free ? 0 : tres_get(bill, rule->tres);
}

void allowance_costs(struct view *view, const struct shape *shape, const struct host *host,
                     const amount *room, struct portion portion, amount *costs)
{
    const tres_vec *bill = bill_portion(view, shape, host, room, portion);
    vec_each (rule, &view->allowance.charter->rules)
        *costs++ = cost_under(view, rule, host, bill);
}

static bool can_afford(struct view *view, const struct shape *shape, const struct host *host,
                       const amount *most, const amount *room, struct portion portion)
{
    const tres_vec *bill = bill_portion(view, shape, host, room, portion);
    vec_each (rule, &view->allowance.charter->rules) {
        if (cost_under(view, rule, host, bill) > most_under(view, most, rule)) {
            view->pinched |= rule_bit(view->allowance.charter, rule);
            return false;
        }
    }
    return true;
}

bool steer_portion(struct view *view, const struct shape *shape, const struct host *host,
                   const amount *most, const amount *room, struct portion *portion)
{
    if (can_afford(view, shape, host, most, room, *portion))
        return true;
    struct portion trial = shape->least;
    if (shape_is_rigid(shape) || !can_afford(view, shape, host, most, room, trial))
        return false;
    for (int kind = 0; kind < DEALT_KINDS; kind++) {
        uint32_t good = trial.of[kind];
        while (good < portion->of[kind]) {
            trial.of[kind] = portion->of[kind] - (portion->of[kind] - good) / 2;
            if (can_afford(view, shape, host, most, room, trial))
                good = trial.of[kind];
            else
                portion->of[kind] = trial.of[kind] - 1;
        }
        trial.of[kind] = good;
    }
    return true;
}
