/* Guarantees: which associations have one, how much of it they use, and what they have borrowed. */
#include <inttypes.h>

#include "base/text.h"
#include "sched/preempt/state.h"

static bool has_guarantee(const struct association *association)
{
    for (size_t i = 0; i < association->record->n_limits; i++)
        if (association->record->limits[i]->kind == LIMIT__KIND__GUARANTEED_TRES)
            return true;
    return false;
}

static void read_guarantee(struct roster *roster, const struct association *association,
                           tres_vec *guaranteed)
{
    for (size_t i = 0; i < association->record->n_limits; i++) {
        const Limit *limit = association->record->limits[i];
        if (limit->kind == LIMIT__KIND__GUARANTEED_TRES)
            vec_push(guaranteed, (struct tres_count){tres_intern(&roster->tres, limit->tres),
                                                     (int64_t)MIN(limit->value, (uint64_t)PLENTY)});
    }
}

bool guarantees_exist(const struct roster *roster)
{
    vec_each (association, &roster->associations)
        if (has_guarantee(*association))
            return true;
    return false;
}

void guarantees_describe(struct roster *roster, struct buf *out)
{
    tres_vec guaranteed = {0};
    vec_each (association, &roster->associations) {
        guaranteed.count = 0;
        read_guarantee(roster, *association, &guaranteed);
        vec_each (count, &guaranteed)
            buf_printf(out, "%u:%u=%" PRId64 " ", (*association)->index, count->id, count->milli);
    }
    vec_free(&guaranteed);
}

void teams_free(struct preemption *preemption)
{
    vec_each (team, &preemption->teams) {
        vec_free(&(*team)->guaranteed);
        vec_free(&(*team)->used);
        free(*team);
    }
    vec_free(&preemption->teams);
    vec_free(&preemption->teams_by_association);
}

void teams_read(struct sched *sched)
{
    struct preemption *preemption = sched->preemption;
    teams_free(preemption);
    vec_each (association, &sched->roster->associations) {
        struct team *team = has_guarantee(*association) ? NEW(struct team) : NULL;
        vec_push(&preemption->teams_by_association, team);
        if (team) {
            team->association = *association;
            read_guarantee(sched->roster, *association, &team->guaranteed);
            vec_push(&preemption->teams, team);
        }
    }
    vec_each (team, &preemption->teams)
        (*team)->parent = team_of(sched, (*team)->association->parent);
}

struct team *team_of(const struct sched *sched, const struct association *association)
{
    const struct preemption *preemption = sched->preemption;
    for (; association && preemption->teams.count; association = association->parent)
        if (association->index < preemption->teams_by_association.count &&
            preemption->teams_by_association.at[association->index])
            return preemption->teams_by_association.at[association->index];
    return NULL;
}

void team_count(struct team *team, int sign, const tres_vec *tres)
{
    for (; team; team = team->parent)
        vec_each (count, &team->guaranteed)
            tres_add(&team->used, count->id, sign * tres_get(tres, count->id));
}

/* Negative if it uses more than that. */
static int64_t headroom(const struct team *team, const struct tres_count *guaranteed)
{
    return guaranteed->milli - tres_get(&team->used, guaranteed->id);
}

void team_charge(struct sched *sched, struct team *team, int sign, const tres_vec *tres)
{
    team_count(team, sign, tres);
    for (; team; team = team->parent) {
        team->refunds += sign < 0;
        vec_each (count, &team->guaranteed) {
            if (sign > 0 && team->has_shielded && headroom(team, count) < 0) {
                team->has_shielded = false;
                sched->preemption->lendings++;
            }
        }
    }
}

/* ---- Claimants ---- */

static bool has_room_for(const struct team *team, const tres_vec *tres)
{
    vec_each (count, &team->guaranteed) {
        int64_t wanted = tres_get(tres, count->id);
        if (wanted && wanted > headroom(team, count))
            return false;
    }
    return true;
}

static bool is_about(const struct team *team, const tres_vec *tres)
{
    vec_each (count, &team->guaranteed)
        if (tres_get(tres, count->id))
            return true;
    return false;
}

bool team_covers(const struct team *team, const tres_vec *tres)
{
    return has_room_for(team, tres) && is_about(team, tres);
}

bool team_shares_limit(const struct team *team, const struct rule *rule)
{
    if (!team || rule->kind != LIMIT__KIND__GRP_TRES || rule_counts_nodes(rule))
        return false;
    const struct association *holder = rule->counter->association;
    return !holder || !association_is_within(holder, team->association);
}

static bool is_gpu_type(const struct sched *sched, tres_id id)
{
    return text_starts_with(sched->roster->tres.by_id.at[id], "gres/gpu:");
}

/* Whether the GPUs of a type that the job is given could bring it within the guarantee, or out. */
static bool depends_on_type(const struct sched *sched, const struct team *team,
                            const struct demand *demand, int64_t least_headroom)
{
    vec_each (count, &team->guaranteed)
        if (demand->need[GIST_GPU] && is_gpu_type(sched, count->id) &&
            headroom(team, count) >= least_headroom)
            return true;
    return false;
}

const struct team *team_to_claim(const struct sched *sched, const struct hunt *hunt)
{
    const struct team *team = hunt->team;
    for (; team; team = team->parent)
        if (has_room_for(team, &hunt->least) &&
            (is_about(team, &hunt->least) ||
             depends_on_type(sched, team, hunt->demand, hunt->demand->need[GIST_GPU])))
            break;
    return team;
}

static bool covers_device(struct sched *sched, const struct team *team, const struct hunt *hunt,
                          const struct device *device)
{
    tres_id type = bill_device(sched->tariff, device->kind, device->type).of_type;
    vec_each (count, &team->guaranteed)
        if (count->id == type)
            return headroom(team, count) >= hunt->demand->need[GIST_GPU];
    return is_about(team, &hunt->least);
}

void team_close_nodes(struct sched *sched, const struct team *team, const struct hunt *hunt,
                      struct bitset *closed)
{
    if (!depends_on_type(sched, team, hunt->demand, INT64_MIN))
        return;
    const struct device *last = NULL; /* neighbours with equal hardware share their devices */
    bool is_covered = false;
    bitset_each (node, &hunt->demand->turf->nodes) {
        const struct host *host = &sched->fleet.hosts[node];
        if (host->devices != last) {
            is_covered = false;
            for (uint32_t lane = host->gpu_lane; lane < host->gpu_end; lane++)
                is_covered =
                    is_covered || covers_device(sched, team, hunt, host_device(host, lane));
        }
        last = host->devices;
        if (!is_covered)
            bitset_add(closed, node);
    }
}

/* ---- Borrowers ---- */

/* A team is rarely over in everything at once. So if the job holds guaranteed devices or licences,
 * those decide, and otherwise its CPUs, memory and the like. */
static bool can_spare(const struct team *team, const tres_vec *tres)
{
    bool holds_devices = false, spares_devices = true, spares_the_rest = true;
    vec_each (count, &team->guaranteed) {
        int64_t held = tres_get(tres, count->id);
        bool is_device = count->id > TRES_BILLING;
        holds_devices |= held && is_device;
        bool is_spare = !held || held <= -headroom(team, count);
        if (is_device)
            spares_devices &= is_spare;
        else
            spares_the_rest &= is_spare;
    }
    return holds_devices ? spares_devices : spares_the_rest;
}

bool resident_is_borrowed(const struct resident *resident, const struct team *claimant)
{
    for (struct team *team = resident->team; team; team = team->parent) {
        if (claimant && team != claimant &&
            association_is_within(claimant->association, team->association))
            break;
        if (!can_spare(team, &resident->ticket->tenure->tres)) {
            team->has_shielded = true;
            return false;
        }
    }
    return true;
}
