#include "sched/pods/seat.h"

#include <math.h>

#include "sched/pick.h"
#include "sched/scheduler.h"

enum {
    LOOK_NS = 10,
    SEAT_NS = 500,
};

enum wish {
    WISH_TAINTS,
    WISH_NODES,
    WISH_PODS,
    WISH_SPREAD,
    WISHES,
};

/* Each wish gives a node from 0 to 1 of this, among the nodes in question: kube-scheduler's. */
static const double wish_weights[WISHES] = {3, 2, 2, 2};

/* The nodes that have room for some of one shape. */
struct hand {
    const struct shape *shape;
    const struct pod_role *role;
    offer_vec offers;        /* by domain, then the best first; `given` is what has been seated */
    struct offer *from, *to; /* those in the domain that is being tried */
    size_t seated;
};

struct seating {
    struct view *view;
    struct allocation *allocation;
    struct bearings bearings;
    VEC(struct hand) hands; /* the hardest first */
};

void gang_take_bearings(struct view *view, const struct gang *gang, struct bearings *bearings)
{
    const struct sched *sched = view->allowance.sched;
    bearings_take(bearings, gang, view->calendar && !view->untied ? &view->calendar->crowd : NULL,
                  view->span, sched ? sched->now : PRESENT);
    view->hemmed |= bearings->is_hemmed;
}

bool gang_goes_by_rank(const struct view *view, const struct gang *gang)
{
    const struct pod_role *role = gang->roles.at;
    if (gang->size > 1)
        return false;
    if (!view->calendar)
        return true;
    if (role->liking || role->soft_taints || role->rules->n_terms || role->rules->n_spreads ||
        role->rules->n_ports)
        return false;
    map_each (entry, &view->calendar->crowd.opinionated) {
        const struct look *other = ((const struct throng *)entry->value)->look;
        for (size_t i = 0; i < other->pod->n_terms; i++)
            if (look_selects(other, other->pod->terms[i], role->members.at[0]))
                return false;
    }
    return true;
}

/* ---- One pod ---- */

static bool is_open(struct seating *seating, const struct hand *hand, const struct offer *offer)
{
    seating->view->fleet->work += LOOK_NS;
    return offer->given.of[WORKERS] < offer->most.of[WORKERS] &&
           !bearings_object(&seating->bearings, hand->shape->part, offer->node);
}

struct marks {
    struct offer *offer;
    double of[WISHES];
};

static struct marks marks_of(const struct seating *seating, const struct hand *hand,
                             struct offer *offer)
{
    const struct pod_role *role = hand->role;
    uint32_t part = hand->shape->part, node = offer->node;
    return (struct marks){
        offer,
        {
            [WISH_TAINTS] = role->soft_taints ? -(double)role->soft_taints[node] : 0,
            [WISH_NODES] = role->liking ? role->liking[node] : 0,
            [WISH_PODS] = bearings_liking(&seating->bearings, part, node),
            [WISH_SPREAD] = bearings_evenness(&seating->bearings, part, node),
        },
    };
}

struct scored {
    struct offer *offer;
    double score;
};

typedef VEC(struct scored) scored_vec;

/* Scores the open offers of the present domain, in their order. */
static void score(struct seating *seating, const struct hand *hand, scored_vec *scores)
{
    VEC(struct marks) all = {0};
    double least[WISHES], most[WISHES];
    for (struct offer *offer = hand->from; offer < hand->to; offer++)
        if (is_open(seating, hand, offer))
            vec_push(&all, marks_of(seating, hand, offer));
    for (int wish = 0; wish < WISHES; wish++) {
        least[wish] = INFINITY;
        most[wish] = -INFINITY;
        vec_each (marks, &all) {
            least[wish] = MIN(least[wish], marks->of[wish]);
            most[wish] = MAX(most[wish], marks->of[wish]);
        }
    }
    vec_each (marks, &all) {
        double sum = 0;
        for (int wish = 0; wish < WISHES; wish++)
            if (most[wish] > least[wish])
                sum += wish_weights[wish] * (marks->of[wish] - least[wish]) /
                       (most[wish] - least[wish]);
        vec_push(scores, (struct scored){marks->offer, sum});
    }
    vec_free(&all);
}

static bool has_wishes(const struct seating *seating, const struct hand *hand)
{
    return hand->role->liking || hand->role->soft_taints ||
           bearings_have_wishes(&seating->bearings, hand->shape->part);
}

static struct offer *best_offer(struct seating *seating, const struct hand *hand)
{
    if (!has_wishes(seating, hand)) {
        for (struct offer *offer = hand->from; offer < hand->to; offer++)
            if (is_open(seating, hand, offer))
                return offer;
        return NULL;
    }
    scored_vec scores = {0};
    struct scored best = {NULL, -1};
    score(seating, hand, &scores);
    vec_each (scored, &scores)
        best = scored->score > best.score ? *scored : best;
    vec_free(&scores);
    return best.offer;
}

/* Takes the shape's grant on the node out of the allocation. It is zeroed if there is none. */
static struct grant lift_grant(struct allocation *allocation, uint32_t part, uint32_t node)
{
    vec_each (grant, &allocation->grants) {
        if (grant->part == part && grant->node == node) {
            struct grant lifted = *grant;
            *grant = vec_last(&allocation->grants);
            allocation->grants.count--;
            return lifted;
        }
    }
    return (struct grant){0};
}

/* Makes the grant anew, for one pod more. False if the gang's other parts have left no room. */
static bool grow_grant(struct seating *seating, const struct shape *shape, struct offer *offer)
{
    struct view *view = seating->view;
    const struct host *host = &view->fleet->hosts[offer->node];
    struct grant grant = lift_grant(seating->allocation, shape->part, offer->node);
    struct pick pick = {shape, host, {{offer->given.of[WORKERS] + 1}}, NULL, NULL};
    const amount *room = view_room(view, shape, offer->node, seating->allocation);
    bool fits = room && fit_holds(shape, host, room, pick.portion);
    if (fits) {
        amount *left = memcpy(view->fleet->scratch[1], room, host->width * sizeof *room);
        pick.always_free = view_always_free(view, offer->node);
        vec_free(&grant.devices);
        pick_portion(&pick, left, &grant);
        offer->given = pick.portion;
    }
    if (grant.tasks)
        vec_push(&seating->allocation->grants, grant);
    view->fleet->work += SEAT_NS;
    return fits;
}

static bool seat_one(struct seating *seating, struct hand *hand)
{
    for (struct offer *offer; (offer = best_offer(seating, hand));) {
        if (grow_grant(seating, hand->shape, offer)) {
            bearings_seat(&seating->bearings, 1, hand->shape->part, offer->node);
            hand->seated++;
            return true;
        }
        offer->most = offer->given;
    }
    return false;
}

/* ---- All of them, in one domain ---- */

static void unseat_all(struct seating *seating)
{
    vec_each (grant, &seating->allocation->grants) {
        for (uint32_t i = 0; i < grant->tasks; i++)
            bearings_seat(&seating->bearings, -1, grant->part, grant->node);
        vec_free(&grant->devices);
    }
    seating->allocation->grants.count = 0;
}

static bool has_too_many_nodes(const struct seating *seating)
{
    vec_each (hand, &seating->hands) {
        uint32_t nodes = 0;
        vec_each (grant, &seating->allocation->grants)
            nodes += grant->part == hand->shape->part;
        if (nodes > hand->shape->max_nodes)
            return true;
    }
    return false;
}

/* A part that is stuck may go on once the next has been seated, if it is to be near that. */
static bool seat_all(struct seating *seating)
{
    bool is_done = false;
    vec_each (hand, &seating->hands)
        hand->seated = 0;
    for (bool has_moved = true; has_moved && !is_done;) {
        has_moved = false;
        is_done = true;
        vec_each (hand, &seating->hands) {
            while (hand->seated < hand->role->members.count && seat_one(seating, hand))
                has_moved = true;
            is_done &= hand->seated == hand->role->members.count;
        }
    }
    is_done = is_done && !has_too_many_nodes(seating);
    if (!is_done)
        unseat_all(seating);
    return is_done;
}

/* ---- Choosing the domain ---- */

struct trial {
    uint32_t domain;
    double score;  /* of its best node */
    uint64_t room; /* in pods of the hardest part */
};

typedef VEC(struct trial) trial_vec;

static uint32_t domain_in(const struct pod_level *level, const struct offer *offer)
{
    return level ? level->of_node[offer->node] : 1;
}

static int compare_offers(const void *left, const void *right, void *level)
{
    const struct offer *a = left, *b = right;
    int order = COMPARE(domain_in(level, a), domain_in(level, b));
    if (!order)
        order = COMPARE(a->rank, b->rank);
    return order ? order : COMPARE(a->node, b->node);
}

/* The most wished for, then the tightest. */
static int compare_trials(const void *left, const void *right)
{
    const struct trial *a = left, *b = right;
    if (a->score != b->score)
        return COMPARE(b->score, a->score);
    return a->room != b->room ? COMPARE(a->room, b->room) : COMPARE(a->domain, b->domain);
}

static void list_trials(struct seating *seating, const struct pod_level *level, trial_vec *trials)
{
    const struct hand *hand = seating->hands.at;
    for (uint32_t domain = 0; domain < level->count; domain++)
        vec_push(trials, (struct trial){.domain = domain});
    vec_each (offer, &hand->offers)
        trials->at[domain_in(level, offer)].room += offer->most.of[WORKERS];
    scored_vec scores = {0};
    if (has_wishes(seating, hand))
        score(seating, hand, &scores);
    vec_each (scored, &scores) {
        struct trial *trial = &trials->at[domain_in(level, scored->offer)];
        trial->score = MAX(trial->score, scored->score);
    }
    vec_free(&scores);
    size_t kept = 0;
    vec_each (trial, trials)
        if (trial->domain && trial->room >= hand->role->members.count)
            trials->at[kept++] = *trial;
    trials->count = kept;
    vec_sort(trials, compare_trials);
}

/* The first of the hand's offers that is in that domain or a later one. */
static struct offer *first_from(const struct hand *hand, const struct pod_level *level,
                                uint32_t domain)
{
    size_t low = 0, high = hand->offers.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (domain_in(level, &hand->offers.at[middle]) < domain)
            low = middle + 1;
        else
            high = middle;
    }
    return hand->offers.at + low;
}

static bool deal_hands(struct seating *seating, struct demand *demand,
                       const struct pod_level *level)
{
    vec_each (shape, &demand->shapes) {
        struct hand hand = {shape, &seating->bearings.gang->roles.at[shape->part], .seated = 0};
        offers_gather(seating->view, shape, NULL, &hand.offers);
        uint64_t room = 0;
        vec_each (offer, &hand.offers)
            room += offer->most.of[WORKERS];
        if (!hand.offers.at || room < hand.role->members.count) {
            vec_free(&hand.offers);
            return false;
        }
        qsort_r(hand.offers.at, hand.offers.count, sizeof *hand.offers.at, compare_offers,
                (void *)level);
        hand.from = hand.offers.at;
        hand.to = hand.from + hand.offers.count;
        vec_push(&seating->hands, hand);
    }
    return true;
}

/* Anywhere if `level` is NULL, and otherwise all in one of its domains. */
static bool seat_within(struct seating *seating, struct demand *demand,
                        const struct pod_level *level)
{
    trial_vec trials = {0};
    bool has_room = deal_hands(seating, demand, level);
    bool is_seated = has_room && !level && seat_all(seating);
    if (has_room && level)
        list_trials(seating, level, &trials);
    for (size_t i = 0; !is_seated && i < trials.count; i++) {
        vec_each (hand, &seating->hands) {
            hand->from = first_from(hand, level, trials.at[i].domain);
            hand->to = first_from(hand, level, trials.at[i].domain + 1);
        }
        is_seated = seat_all(seating);
    }
    vec_each (hand, &seating->hands)
        vec_free(&hand->offers);
    vec_free(&seating->hands);
    vec_free(&trials);
    return is_seated;
}

/* A level at which some of the gang's pods must be near others, or NULL. */
static const struct pod_level *level_of_affinity(const struct gang *gang)
{
    vec_each (role, &gang->roles)
        for (size_t i = 0; i < role->rules->n_terms; i++)
            if (!role->rules->terms[i]->weight && !role->rules->terms[i]->is_anti)
                return role->members.at[0]->levels[i];
    return NULL;
}

bool gang_seat(struct view *view, struct demand *demand, struct allocation *allocation)
{
    const struct gang *gang = demand->ties->gang;
    struct seating seating = {.view = view, .allocation = allocation};
    gang_take_bearings(view, gang, &seating.bearings);
    bool is_seated = seat_within(&seating, demand, gang->within);
    /* The first pod may have drawn the rest to a domain that is too small. */
    const struct pod_level *near = gang->size > 1 && !gang->within ? level_of_affinity(gang) : NULL;
    if (!is_seated && near)
        is_seated = seat_within(&seating, demand, near);
    view->fleet->work += seating.bearings.work;
    bearings_free(&seating.bearings);
    return is_seated;
}
