/* The jobs that wait beneath a guarantee. Those that it has room for get a turn before the rest of
 * their tier, so each also has a *stake*: a place in a queue for its team and demand. A job that
 * a limit holds keeps its stake only if other teams may be what has used the limit up. */
#include "sched/preempt/state.h"

enum {
    /* Jobs that their limits hold, before a turn gives up. The walk will take them out of line. */
    MOST_HELD = 128
};

struct stake {
    struct entry place;
    struct entry *entry;
    struct hunt *hunt;
};

static struct entry *entry_at(const struct entry *place)
{
    return CONTAINER_OF(place, struct stake, place)->entry;
}

struct team *team_of_entry(struct sched *sched, const struct entry *entry)
{
    if (!sched->preemption->teams.count)
        return NULL;
    return team_of(sched, bill_payer(sched, entry->ticket, entry->demand->payee).association);
}

void guarantee_enter(struct sched *sched, struct entry *entry)
{
    struct team *team = team_of_entry(sched, entry);
    if (!team)
        return;
    struct stake *stake = NEW(struct stake);
    struct hunt *hunt = hunt_of(sched, entry->demand, team);
    *stake = (struct stake){{.key = entry->key, .shortest = entry->shortest}, entry, hunt};
    if (!hunt->queue.root)
        list_append(&team->claiming, &hunt->claiming);
    queue_insert(&hunt->queue, &stake->place);
    map_put(&sched->preemption->stakes, &stake->entry, sizeof(struct entry *), stake);
}

void guarantee_leave(struct sched *sched, struct entry *entry)
{
    struct map *stakes = &sched->preemption->stakes;
    struct stake *stake = stakes->count ? map_remove(stakes, &entry, sizeof(struct entry *)) : NULL;
    if (!stake)
        return;
    queue_remove(&stake->hunt->queue, &stake->place);
    if (!stake->hunt->queue.root)
        link_remove(&stake->hunt->claiming);
    free(stake);
}

bool guarantee_note_hold(struct sched *sched, struct entry *entry, const struct rule *rule)
{
    if (!sched->preemption)
        return false;
    size_t before = sched->preemption->stakes.count;
    guarantee_leave(sched, entry);
    if (rule && team_shares_limit(team_of_entry(sched, entry), rule))
        guarantee_enter(sched, entry);
    return sched->preemption->stakes.count > before;
}

static const struct rule *rule_that_holds(struct sched *sched, const struct entry *entry)
{
    struct allowance allowance = limits_allowance(sched, entry->ticket, entry->demand);
    return limits_hold(&allowance, entry->demand).rule;
}

void stakes_free(struct sched *sched)
{
    map_each (known, &sched->preemption->stakes)
        free(known->value);
    map_free(&sched->preemption->stakes);
}

void stakes_rebuild(struct sched *sched)
{
    if (!sched->preemption->teams.count)
        return;
    list_each (ticket, &sched->limiter.submitted, struct ticket, in_submitted) {
        for (size_t i = 0; i < ticket->entry_count; i++) {
            struct entry *entry = &ticket->entries[i];
            if (!entry->is_aside)
                guarantee_enter(sched, entry);
            else if (team_of_entry(sched, entry))
                guarantee_note_hold(sched, entry, rule_that_holds(sched, entry));
        }
    }
}

bool guarantee_try(struct sched *sched, struct entry *entry, struct turn turn)
{
    struct team *own = team_of_entry(sched, entry);
    struct hunt *hunt = own ? hunt_of(sched, entry->demand, own) : NULL;
    const struct team *team = hunt ? team_to_claim(sched, hunt) : NULL;
    return team && preempt_claim(sched, hunt, entry, team, turn);
}

/* ---- In a walk ---- */

static int compare_last_first(const void *left, const void *right)
{
    const struct contestant *a = left, *b = right;
    return key_before(&a->key, &b->key) - key_before(&b->key, &a->key);
}

bool guarantee_begin_walk(struct sched *sched)
{
    struct preemption *preemption = sched->preemption;
    preemption->claimants.count = 0;
    vec_each (team, &preemption->teams) {
        list_each (hunt, &(*team)->claiming, struct hunt, claiming)
            if (team_to_claim(sched, hunt) &&
                hunt->queue.root->shortest_beneath < hunt_too_long(sched, hunt))
                vec_push(&preemption->claimants,
                         (struct contestant){queue_first(&hunt->queue)->key, hunt});
    }
    vec_sort(&preemption->claimants, compare_last_first);
    return preemption->claimants.count;
}

static bool serve(struct sched *sched, struct hunt *hunt, struct turn turn)
{
    const struct team *team = team_to_claim(sched, hunt);
    seconds too_long = hunt->too_long;
    size_t held = 0;
    for (const struct entry *place = queue_first(&hunt->queue); place && held < MOST_HELD;
         place = queue_next(&hunt->queue, &place->key, too_long)) {
        struct entry *entry = entry_at(place);
        if (entry->shortest >= too_long)
            continue;
        const struct rule *rule = rule_that_holds(sched, entry);
        bool may_claim = !rule || team_shares_limit(team, rule);
        if (may_claim && preempt_claim(sched, hunt, entry, team, turn))
            return true;
        if (!may_claim || hunt_denies(sched, hunt, entry))
            held++;
        else
            too_long = MIN(hunt->too_long, entry->shortest);
    }
    return false;
}

/* A job of a higher tier that started first could be preempted in the same second. */
static bool goes_before(const struct sched *sched, const struct demand *claimant,
                        const struct demand *next)
{
    return demand_standing(claimant) >= demand_standing(next) ||
           (!claimant->can_be_preempted &&
            (next->can_be_preempted || !sched->cluster->settings.preempt.type));
}

bool guarantee_serve(struct sched *sched, const struct demand *next, struct turn turn)
{
    __typeof__(sched->preemption->claimants) *claimants = &sched->preemption->claimants;
    while (claimants->count &&
           (!next || goes_before(sched, vec_last(claimants).hunt->demand, next)))
        if (serve(sched, vec_pop(claimants).hunt, turn))
            return true;
    return false;
}

bool guarantee_covers(const struct sched *sched, struct entry *entry)
{
    const struct stake *stake = map_get(&sched->preemption->stakes, &entry, sizeof(struct entry *));
    return stake && team_to_claim(sched, stake->hunt);
}
