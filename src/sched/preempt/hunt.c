/* What preemption could do for a demand on each node. Only the nodes that have changed are looked
 * at again, and a demand that has failed is not tried until one of them offers more than it did.
 *
 * This is sums on one node's room. It may err high, and it orders the nodes: place() decides. */
#include "sched/fit.h"
#include "sched/preempt/state.h"

enum {
    /* Beyond this many, those of demands with no job waiting are dropped. */
    MOST_IDLE_APPRAISALS = 64,
    APPRAISAL_NS = 100,
    RESIDENT_NS = 60,
};

/* ---- One node ---- */

struct scene {
    const struct hunter *hunter;
    const struct host *host;
    amount *room;
    resident_vec *prey;
    bool is_shielded;
};

static void add_room(const struct scene *scene, int sign, const struct resident *resident)
{
    const struct allocation *allocation = resident->ticket->job->allocation;
    vec_each (grant, &allocation->grants)
        if (grant->node == scene->host->index)
            host_add_grant(scene->host, scene->room, sign, grant,
                           allocation->partitions.at[grant->part]);
}

/* Of the first of the demand's shapes that the room holds. */
static struct portion most_in(const struct scene *scene)
{
    struct portion most;
    vec_each (shape, &scene->hunter->demand->shapes)
        if (bitset_has(&shape->eligible, scene->host->index) &&
            fit_most(shape, scene->host, scene->room, &most))
            return most;
    return (struct portion){0};
}

static bool holds(const struct scene *scene, struct portion portion)
{
    struct portion most = most_in(scene);
    return !memcmp(&most, &portion, sizeof most);
}

/* The room with the leavers gone, and the prey that are still there, cheapest first. */
static struct scene set_scene(struct sched *sched, const struct hunter *hunter, uint32_t node)
{
    const struct timeline *line = &sched->fleet.calendar.nodes[node];
    struct scene scene = {hunter, line->host, sched->fleet.scratch[2],
                          .prey = &sched->preemption->prey};
    memmove(scene.room, timeline_room(line, (struct span){PRESENT, sched->now + 1}, scene.room),
            line->width * sizeof(amount));
    scene.prey->count = 0;
    vec_each (next, &sched->preemption->residents[node]) {
        struct resident *resident = *next;
        sched->fleet.work += RESIDENT_NS;
        if (resident->is_lifted)
            continue;
        if (resident_is_leaving(resident))
            add_room(&scene, 1, resident);
        else if (hunter_may_take(sched, hunter, resident))
            vec_push(scene.prey, resident);
    }
    vec_sort(scene.prey, residents_compare);
    sched->fleet.work += APPRAISAL_NS;
    return scene;
}

/* Adds to the room as many of the prey as their teams can spare together, from one end or the
 * other, and appends them to `taken`. */
static void take_prey(const struct sched *sched, struct scene *scene, bool dearest_first,
                      resident_vec *taken)
{
    for (size_t i = 0, count = scene->prey->count; i < count; i++) {
        struct resident *resident = scene->prey->at[dearest_first ? count - 1 - i : i];
        if (!hunter_can_take(sched, scene->hunter, resident)) {
            scene->is_shielded = true;
            continue;
        }
        team_count(resident->team, -1, &resident->ticket->tenure->tres);
        add_room(scene, 1, resident);
        vec_push(taken, resident);
    }
    vec_each (resident, taken)
        team_count((*resident)->team, 1, &(*resident)->ticket->tenure->tres);
}

/* Whether room is all that the victims are needed for. If not, none of them is spared here. */
static bool is_plain(const struct sched *sched, const struct scene *scene)
{
    return scene->hunter->demand->shapes.count == 1 &&
           !timeline_fence(&sched->fleet.calendar.nodes[scene->host->index],
                           (struct span){PRESENT, PRESENT + 1}, scene->hunter->tenant);
}

struct choice_of_victims {
    resident_vec *victims;
    struct portion most;
    struct toll toll;
};

/* Takes all the prey, and spares each that the portion can do without, the last taken first. */
static void choose_from_end(struct sched *sched, struct scene *scene, bool dearest_first,
                            struct choice_of_victims *choice)
{
    resident_vec *victims = choice->victims;
    victims->count = 0;
    take_prey(sched, scene, dearest_first, victims);
    choice->most = most_in(scene);
    choice->toll = (struct toll){0};
    bool may_spare = is_plain(sched, scene) || !choice->most.of[WORKERS];
    for (size_t i = victims->count; i--;) {
        add_room(scene, -1, victims->at[i]);
        if (may_spare && (!choice->most.of[WORKERS] || holds(scene, choice->most))) {
            vec_remove(victims, i);
        } else {
            add_room(scene, 1, victims->at[i]);
            toll_add(&choice->toll, 1, &victims->at[i]->toll);
        }
    }
    vec_each (victim, victims)
        add_room(scene, -1, *victim);
}

static bool is_larger(struct portion a, struct portion b)
{
    return a.of[WORKERS] > b.of[WORKERS] || a.of[LOOSE_DEVICES] > b.of[LOOSE_DEVICES];
}

/* Cheap victims first finds the cheapest; dear ones first, which are large, the fewest. */
static struct choice_of_victims choose_victims(struct sched *sched, struct scene *scene)
{
    struct choice_of_victims cheap = {.victims = &sched->preemption->choices[0]};
    struct choice_of_victims few = {.victims = &sched->preemption->choices[1]};
    choose_from_end(sched, scene, false, &cheap);
    if (cheap.victims->count <= 1 && !scene->is_shielded)
        return cheap;
    choose_from_end(sched, scene, true, &few);
    if (is_larger(cheap.most, few.most))
        return cheap;
    return is_larger(few.most, cheap.most) || toll_compare(&few.toll, &cheap.toll) < 0 ? few
                                                                                       : cheap;
}

const resident_vec *hunt_pick_victims(struct sched *sched, const struct hunter *hunter,
                                      uint32_t node)
{
    struct scene scene = set_scene(sched, hunter, node);
    return choose_victims(sched, &scene).victims;
}

/* ---- All nodes ---- */

static void count(struct hunt *hunt, int sign, struct portion most)
{
    hunt->holders += most.of[WORKERS] ? sign : 0;
    for (int kind = 0; kind < DEALT_KINDS; kind++)
        hunt->sums[kind] += sign * (int64_t)most.of[kind];
}

static void mark(struct bitset *set, uint32_t node, bool is_in)
{
    (is_in ? bitset_add : bitset_remove)(set, node);
}

static void renew(struct hunt *hunt)
{
    hunt->too_long = NEVER;
    hunt->denials.count = 0;
}

static bool is_eligible(const struct sched *sched, const struct demand *demand, uint32_t node)
{
    vec_each (shape, &demand->shapes)
        if (bitset_has(&shape->eligible, node))
            return bitset_has(&sched->fleet.usable, node);
    return false;
}

static void appraise(struct sched *sched, struct hunt *hunt, uint32_t node)
{
    struct appraisal appraisal = {0}, *known = &hunt->nodes[node];
    bool is_open = false, is_shielded = false;
    if (is_eligible(sched, hunt->demand, node)) {
        struct scene scene = set_scene(sched, &hunt->hunter, node);
        is_open = most_in(&scene).of[WORKERS];
        struct choice_of_victims choice = choose_victims(sched, &scene);
        appraisal.most = choice.most;
        /* Means, which order equal numbers of victims as the sums do, and fit in less room. */
        int64_t victims = (int64_t)choice.victims->count;
        for (int part = 0; victims && part < TOLL_PARTS; part++) {
            int64_t mean = part == TOLL_VICTIMS ? victims : choice.toll.of[part] / victims;
            appraisal.toll[part] = (int32_t)MAX(INT32_MIN, MIN(mean, INT32_MAX));
        }
        is_shielded = scene.is_shielded;
    }
    if (is_larger(appraisal.most, known->most))
        renew(hunt);
    count(hunt, -1, known->most);
    count(hunt, 1, appraisal.most);
    if (known->most.of[WORKERS] || appraisal.most.of[WORKERS]) /* or its page is never touched */
        *known = appraisal;
    mark(&hunt->open, node, is_open);
    mark(&hunt->worth, node, appraisal.toll[TOLL_VICTIMS]);
    mark(&hunt->shielded, node, is_shielded);
}

static void follow_change(struct sched *sched, struct hunt *hunt, uint32_t node)
{
    appraise(sched, hunt, node);
    bool may_hold_more = bitset_has(&hunt->hemmed, node) || hunt->demand->shapes.count > 1;
    if (may_hold_more && hunt->nodes[node].most.of[WORKERS])
        renew(hunt);
    bitset_remove(&hunt->hemmed, node);
    bitset_remove(&hunt->spoilt, node);
}

static void catch_up(struct sched *sched, struct hunt *hunt)
{
    const struct fleet *fleet = &sched->fleet;
    if (!fleet_remembers(fleet, hunt->seen)) {
        bitset_each (node, &hunt->demand->turf->nodes)
            follow_change(sched, hunt, (uint32_t)node);
    } else {
        for (; hunt->seen < fleet->changes; hunt->seen++) {
            uint32_t node = fleet_change(fleet, hunt->seen)->node;
            if (fleet->states[node].last_change == hunt->seen)
                follow_change(sched, hunt, node);
        }
    }
    hunt->seen = fleet->changes;
    if (hunt->lendings != sched->preemption->lendings) {
        hunt->lendings = sched->preemption->lendings;
        bitset_each (node, &hunt->shielded)
            follow_change(sched, hunt, (uint32_t)node);
        if (bitset_next(&hunt->hemmed, 0) != BITSET_END)
            renew(hunt);
        bitset_clear(&hunt->spoilt);
    }
}

static struct entry *first_of(const struct hunt *hunt)
{
    return hunt->team ? queue_first(&hunt->queue) : hunt->demand->head;
}

/* A number that changes with all that could turn a failure, other than what is on the nodes. */
static uint64_t circumstances(const struct sched *sched, const struct hunt *hunt)
{
    const struct entry *first = first_of(hunt);
    uint64_t facts[] = {
        first ? first->key.id : 0,
        first && sched->preemption->goes_by_priority ? (uint64_t)first->key.precedence : 0,
        sched->availability,
        hunt->demand->licenses ? sched->fleet.upheavals : 0,
        fleet_tidings(&sched->fleet, hunt->demand->concerns),
        0,
    };
    for (const struct team *team = hunt->team; team; team = team->parent)
        facts[ARRAY_LEN(facts) - 1] += team->refunds;
    return hash_bytes(facts, sizeof facts);
}

seconds hunt_too_long(struct sched *sched, struct hunt *hunt)
{
    if (hunt->too_long != NEVER && hunt->failed_with != circumstances(sched, hunt))
        hunt->too_long = NEVER;
    if (hunt->too_long != NEVER && hunt->nodes)
        catch_up(sched, hunt);
    return hunt->too_long;
}

void hunt_note_failure(struct sched *sched, struct hunt *hunt, seconds duration)
{
    hunt->too_long = MIN(hunt->too_long, duration);
    hunt->failed_with = circumstances(sched, hunt);
}

void hunt_note_denial(struct sched *sched, struct hunt *hunt, const struct entry *entry)
{
    struct denial denial = {entry->ticket->sponsor->association, entry->shortest,
                            denial_stamp(sched, entry)};
    for (size_t i = hunt->denials.count; i--;)
        if (hunt->denials.at[i].payer == denial.payer)
            vec_remove(&hunt->denials, i);
    vec_push(&hunt->denials, denial);
}

bool hunt_denies(struct sched *sched, const struct hunt *hunt, const struct entry *entry)
{
    vec_each (denial, &hunt->denials)
        if (denial->payer == entry->ticket->sponsor->association)
            return entry->shortest >= denial->duration &&
                   denial->easings == denial_stamp(sched, entry);
    return false;
}

static void drop_idle_appraisals(struct preemption *preemption)
{
    size_t idle = 0;
    list_each (hunt, &preemption->appraised, struct hunt, appraised)
        idle += !first_of(hunt);
    list_each (hunt, &preemption->appraised, struct hunt, appraised) {
        if (idle > MOST_IDLE_APPRAISALS && !first_of(hunt)) {
            hunt_reset(hunt);
            idle--;
        }
    }
}

bool hunt_prepare(struct sched *sched, struct hunt *hunt, const struct hunter *hunter)
{
    if (hunter->priority > hunt->hunter.priority || hunter->team != hunt->hunter.team)
        hunt_reset(hunt);
    if (!hunt->nodes) {
        drop_idle_appraisals(sched->preemption);
        list_append(&sched->preemption->appraised, &hunt->appraised);
        hunt->nodes = NEW_ARRAY(struct appraisal, sched->fleet.count);
        hunt->hunter = *hunter;
        hunt->hunter.only_before = 0;
    }
    catch_up(sched, hunt);
    vec_each (shape, &hunt->demand->shapes)
        if (hunt->holders < shape->min_nodes)
            return false;
    const struct shape *shape = hunt->demand->shapes.at;
    return hunt->demand->shapes.count > 1 ||
           (hunt->sums[WORKERS] >= shape->total.of[WORKERS] &&
            hunt->sums[LOOSE_DEVICES] >= shape->total.of[LOOSE_DEVICES]);
}

/* ---- Life ---- */

struct hunt *hunt_create(struct sched *sched, struct demand *demand, struct team *team)
{
    struct hunt *hunt = NEW(struct hunt);
    *hunt = (struct hunt){.demand = demand, .team = team, .too_long = NEVER};
    if (team)
        bill_least(sched, demand, &hunt->least);
    return hunt;
}

struct hunt *hunt_of(struct sched *sched, struct demand *demand, struct team *team)
{
    vec_each (hunt, &demand->hunts)
        if ((*hunt)->team == team)
            return *hunt;
    struct hunt *hunt = hunt_create(sched, demand, team);
    vec_insert(&demand->hunts, team ? demand->hunts.count : 0, hunt);
    return hunt;
}

void hunt_reset(struct hunt *hunt)
{
    struct bitset *sets[] = {&hunt->open, &hunt->worth, &hunt->shielded, &hunt->spoilt,
                             &hunt->hemmed};
    for (size_t i = 0; i < ARRAY_LEN(sets); i++)
        bitset_free(sets[i]);
    link_remove(&hunt->appraised);
    free(hunt->nodes);
    hunt->nodes = NULL;
    hunt->holders = hunt->sums[WORKERS] = hunt->sums[LOOSE_DEVICES] = 0;
    hunt->seen = 0;
    vec_free(&hunt->denials);
    hunt->too_long = NEVER;
}

void hunt_destroy(struct hunt *hunt)
{
    hunt_reset(hunt);
    link_remove(&hunt->claiming);
    vec_free(&hunt->least);
    free(hunt);
}

void hunts_free(struct demand *demand)
{
    vec_each (hunt, &demand->hunts)
        hunt_destroy(*hunt);
    vec_free(&demand->hunts);
}
