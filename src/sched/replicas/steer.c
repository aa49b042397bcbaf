/* Where the next replica goes: how little it can stray, and what holds it back. */
#include "sched/replicas/state.h"

#include "model/rule.h"
#include "sched/scheduler.h"

void spread_close(struct spread *spread, struct bitset *closed)
{
    struct bitset open = {0};
    spread_open(spread, ANY_SLACK, &open);
    spread_keep_homes(spread, &open);
    bitset_each (node, &spread->eligible)
        if (!bitset_has(&open, node))
            bitset_add(closed, node);
    bitset_free(&open);
}

static bool seeks_a_home(const struct spread *spread)
{
    return !spread->counted.count && spread_home_rule(spread, false);
}

/* ---- A start ---- */

/* Whether the job is now to start among these nodes, in the partition that it was given. */
static bool move_among(struct sched *sched, struct decision *decision, struct bitset *nodes)
{
    if (allocation_is_among(decision->allocation, nodes))
        return true;
    const struct ticket *ticket = decision->job->ticket;
    struct bitset usable = {0};
    bitset_copy(&usable, nodes);
    bitset_intersect(&usable, &sched->fleet.usable);
    struct decision moved;
    bool found = false;
    vec_each (demand, &ticket->request->demands) {
        if (found || ticket_bar(ticket, *demand) ||
            (*demand)->payee != decision->allocation->partitions.at[0])
            continue;
        struct view view = attempt_view(sched, ticket, *demand);
        view.among = &usable;
        found = attempt_now(sched, &view, ticket, *demand, &moved);
    }
    if (found) {
        allocation_destroy(decision->allocation);
        *decision = moved;
        patience_report(sched, decision);
    }
    bitset_free(&usable);
    return found;
}

static void improve_home(struct spread *spread, struct decision *decision)
{
    const struct level *level = spread_home_rule(spread, false)->level;
    const struct domain *chosen = level->of_node[decision->allocation->grants.at[0].node];
    struct sketch *sketch = sketch_present(spread->sched);
    struct bitset roomiest = {0};
    if (!chosen || spread_room_in(spread, sketch, chosen) < spread->wanted)
        spread_find_roomiest(spread, sketch, &roomiest);
    sketch_destroy(sketch);
    if (bitset_count(&roomiest))
        move_among(spread->sched, decision, &roomiest);
    bitset_free(&roomiest);
}

void spread_improve(struct spread *spread, struct decision *decision)
{
    if (seeks_a_home(spread)) {
        improve_home(spread, decision);
        return;
    }
    struct bitset open = {0};
    uint32_t slack = ANY_SLACK;
    while (spread_open_more(spread, &slack, &open) && !move_among(spread->sched, decision, &open))
        continue;
    bitset_free(&open);
}

/* ---- The same on a sketch ---- */

const struct allocation *spread_rehearse(struct spread *spread, struct sketch *sketch,
                                         struct buf *broken)
{
    const struct allocation *allocation = NULL;
    struct bitset open = {0};
    if (seeks_a_home(spread)) {
        spread_find_roomiest(spread, sketch, &open);
        allocation = sketch_place(sketch, &spread->replica, &open);
    } else {
        for (uint32_t slack = ANY_SLACK; !allocation && spread_open_more(spread, &slack, &open);)
            allocation = sketch_place(sketch, &spread->replica, &open);
    }
    bitset_free(&open);
    if (allocation) {
        spread_name_broken(spread, allocation, broken);
        spread_add(spread, allocation);
    }
    return allocation;
}

static bool fits_among(struct spread *spread, struct sketch *sketch, uint32_t count,
                       const struct bitset *nodes)
{
    size_t kept = sketch_count(sketch);
    while (count && sketch_place(sketch, &spread->replica, nodes))
        count--;
    sketch_undo(sketch, kept);
    return !count;
}

bool spread_has_room(struct spread *spread, struct sketch *sketch, uint32_t count)
{
    return fits_among(spread, sketch, count, NULL);
}

/* ---- What holds it back ---- */

static struct spread_hold describe_hold(const struct spread *spread, const struct spread_rule *rule,
                                        const struct bitset *open, struct arena *arena)
{
    struct buf text = {0};
    rule_format(rule->rule, &text);
    struct spread_hold hold = {
        .rule = arena_take(arena, &text),
        .tallies = ARENA_ARRAY(arena, struct spread_tally, rule->level->domains.count),
    };
    vec_each (each, &rule->level->domains) {
        const struct domain *domain = *each;
        if (rule->rule->kind == RULE__KIND__ACROSS ? bitset_has(&rule->viable, domain->index)
                                                   : domain_has_any(domain, &spread->eligible))
            hold.tallies[hold.count++] = (struct spread_tally){domain, rule->counts[domain->index],
                                                               domain_has_any(domain, open)};
    }
    return hold;
}

/* The rule at which, taken in order, the room runs out. */
struct spread_hold spread_find_hold(struct spread *spread, struct sketch *sketch,
                                    struct arena *arena)
{
    struct spread_hold hold = {0};
    if (!spread_has_room(spread, sketch, 1))
        return hold;
    struct bitset left = {0}, open = {0};
    bitset_copy(&left, &spread->eligible);
    vec_each (rule, &spread->rules) {
        if (hold.rule || !rule->binds)
            continue;
        spread_open_by(spread, rule, &open);
        if (rule == spread_home_rule(spread, true))
            spread_keep_homes(spread, &open);
        bitset_intersect(&left, &open);
        if (!fits_among(spread, sketch, 1, &left))
            hold = describe_hold(spread, rule, &open, arena);
    }
    bitset_free(&left);
    bitset_free(&open);
    return hold;
}
