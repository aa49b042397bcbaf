#include "sched/choose.h"

enum {
    MOST_SEARCH_STEPS = 20000
};

/* A choice among some offers, while it is made. */
struct chooser {
    const struct shape *shape;
    struct offer *offers;
    size_t count;
    uint32_t nodes, max_nodes;
    int64_t lacking[DEALT_KINDS];
    int steps_left;
};

int offers_compare_ranks(const void *left, const void *right)
{
    const struct offer *a = left, *b = right;
    return a->rank != b->rank ? COMPARE(a->rank, b->rank) : COMPARE(a->node, b->node);
}

static int compare_sizes(const void *left, const void *right)
{
    const struct offer *a = left, *b = right;
    for (int kind = 0; kind < DEALT_KINDS; kind++)
        if (a->most.of[kind] != b->most.of[kind])
            return COMPARE(b->most.of[kind], a->most.of[kind]);
    return offers_compare_ranks(a, b);
}

int offers_compare_nodes(const void *a, const void *b)
{
    return COMPARE(((const struct offer *)a)->node, ((const struct offer *)b)->node);
}

static void set_chosen(struct chooser *chooser, struct offer *offer, bool chosen)
{
    int sign = chosen - offer->chosen;
    offer->chosen = chosen;
    chooser->nodes += sign;
    for (int kind = 0; kind < DEALT_KINDS; kind++)
        chooser->lacking[kind] -= sign * (int64_t)offer->most.of[kind];
}

static void choose_none(struct chooser *chooser)
{
    for (size_t i = 0; i < chooser->count; i++)
        chooser->offers[i].chosen = false;
    chooser->nodes = 0;
    for (int kind = 0; kind < DEALT_KINDS; kind++)
        chooser->lacking[kind] = chooser->shape->total.of[kind];
}

static bool is_enough(const struct chooser *chooser)
{
    return chooser->nodes >= chooser->shape->min_nodes && chooser->nodes <= chooser->max_nodes &&
           chooser->lacking[WORKERS] <= 0 && chooser->lacking[LOOSE_DEVICES] <= 0;
}

/* ---- Quotas: a bipartite matching of their seats to offers ---- */

struct seating {
    struct chooser *chooser;
    const struct quota **seat_of; /* for each offer */
    bool *visited;                /* for each quota */
    bool may_add;                 /* offers that are not chosen yet may be */
};

static bool find_seat(struct seating *seating, const struct quota *quota)
{
    struct chooser *chooser = seating->chooser;
    const struct quota *quotas = chooser->shape->constraint.quotas.at;
    seating->visited[quota - quotas] = true;
    for (int displacing = 0; displacing < 2; displacing++) {
        for (size_t i = 0; i < chooser->count; i++) {
            struct offer *offer = &chooser->offers[i];
            const struct quota *other = seating->seat_of[i];
            if (!(offer->chosen || seating->may_add) || !bitset_has(&quota->nodes, offer->node))
                continue;
            if (!other ||
                (displacing && !seating->visited[other - quotas] && find_seat(seating, other))) {
                seating->seat_of[i] = quota;
                set_chosen(chooser, offer, true);
                return true;
            }
        }
    }
    return false;
}

/* Seats the chosen offers first, so that as few as possible are added. */
static bool meet_quotas(struct chooser *chooser, bool may_add)
{
    const struct constraint *constraint = &chooser->shape->constraint;
    size_t count = constraint->quotas.count;
    if (!count)
        return true;
    struct seating seating = {chooser, NEW_ARRAY(const struct quota *, chooser->count),
                              NEW_ARRAY(bool, count), false};
    uint32_t *seated = NEW_ARRAY(uint32_t, count);
    bool met = false;
    for (int round = 0; round <= may_add; round++) {
        seating.may_add = round;
        met = true;
        for (size_t i = 0; i < count; i++) {
            for (; seated[i] < constraint->quotas.at[i].count; seated[i]++) {
                memset(seating.visited, 0, count * sizeof(bool));
                if (!find_seat(&seating, &constraint->quotas.at[i]))
                    break;
            }
            met &= seated[i] == constraint->quotas.at[i].count;
        }
    }
    free(seating.seat_of);
    free(seating.visited);
    free(seated);
    return met;
}

/* ---- Sets of nodes ---- */

static void choose_forced(struct chooser *chooser)
{
    choose_none(chooser);
    for (size_t i = 0; i < chooser->count; i++)
        set_chosen(chooser, &chooser->offers[i], chooser->offers[i].forced);
}

static bool would_suffice(const struct chooser *chooser, const struct offer *offer)
{
    return !offer->chosen && offer->most.of[WORKERS] >= chooser->lacking[WORKERS] &&
           offer->most.of[LOOSE_DEVICES] >= chooser->lacking[LOOSE_DEVICES];
}

/* For a job's last few tasks, the smallest node that will do, so that large ones stay whole. */
static struct offer *snuggest(struct chooser *chooser, struct offer *best)
{
    if (chooser->shape->even || !chooser->nodes || !would_suffice(chooser, best))
        return best;
    rank standing = best->rank >> RANK_STANDING_SHIFT;
    for (struct offer *offer = best + 1; offer < chooser->offers + chooser->count; offer++)
        if (offer->rank >> RANK_STANDING_SHIFT == standing && would_suffice(chooser, offer) &&
            memcmp(&offer->most, &best->most, sizeof offer->most) != 0 &&
            compare_sizes(offer, best) > 0)
            best = offer;
    return best;
}

static bool choose_in_order(struct chooser *chooser)
{
    const struct shape *shape = chooser->shape;
    choose_forced(chooser);
    if (!meet_quotas(chooser, true))
        return false;
    for (size_t i = 0; i < chooser->count && chooser->nodes < chooser->max_nodes; i++) {
        if (!shape->wide && is_enough(chooser))
            break;
        struct offer *offer = &chooser->offers[i];
        bool is_last = chooser->nodes + 1 >= shape->min_nodes;
        set_chosen(chooser, is_last ? snuggest(chooser, offer) : offer, true);
    }
    return is_enough(chooser);
}

/* Tries every way to add offers from `first` on, which are in order of size. */
static bool search_from(struct chooser *chooser, size_t first)
{
    const struct shape *shape = chooser->shape;
    if (is_enough(chooser) && meet_quotas(chooser, false))
        return true;
    int64_t slots = (int64_t)chooser->max_nodes - chooser->nodes;
    if (slots <= 0 || slots * shape->most.of[LOOSE_DEVICES] < chooser->lacking[LOOSE_DEVICES])
        return false;

    const struct offer *failed = NULL;
    for (size_t i = first; i < chooser->count && chooser->steps_left > 0; i++) {
        struct offer *offer = &chooser->offers[i];
        chooser->steps_left--;
        if (slots * offer->most.of[WORKERS] < chooser->lacking[WORKERS])
            break;
        if (offer->chosen || (failed && !shape->constraint.quotas.count &&
                              offer->most.of[LOOSE_DEVICES] <= failed->most.of[LOOSE_DEVICES]))
            continue;
        set_chosen(chooser, offer, true);
        if (search_from(chooser, i + 1))
            return true;
        set_chosen(chooser, offer, false);
        failed = offer;
    }
    return false;
}

static bool choose_any(struct chooser *chooser)
{
    const struct shape *shape = chooser->shape;
    if (choose_in_order(chooser))
        return true;
    if (shape_is_rigid(shape) || chooser->nodes < chooser->max_nodes)
        return false;
    qsort(chooser->offers, chooser->count, sizeof *chooser->offers, compare_sizes);
    if (choose_in_order(chooser))
        return true;
    if (!shape->total.of[LOOSE_DEVICES] && !shape->constraint.quotas.count)
        return false;
    choose_forced(chooser);
    return search_from(chooser, 0);
}

/* The first run of neighbouring nodes that will do. */
static bool choose_contiguous(struct chooser *chooser, size_t forced)
{
    struct offer *offers = chooser->offers;
    qsort(offers, chooser->count, sizeof *offers, offers_compare_nodes);
    choose_none(chooser);
    for (size_t first = 0; first < chooser->count; first++) {
        size_t end = first, included = 0;
        bool done = false;
        while (end < chooser->count && offers[end].node - offers[first].node == end - first &&
               chooser->nodes < chooser->max_nodes && (!done || chooser->shape->wide)) {
            included += offers[end].forced;
            set_chosen(chooser, &offers[end++], true);
            done = included == forced && is_enough(chooser) && meet_quotas(chooser, false);
        }
        if (done)
            return true;
        while (end > first)
            set_chosen(chooser, &offers[--end], false);
    }
    return false;
}

/* ---- Portions ---- */

static bool deal(const struct shape *shape, struct offer *offers, size_t count, int kind)
{
    int64_t left = shape->total.of[kind];
    size_t open = 0;
    for (struct offer *offer = offers; offer < offers + count; offer++) {
        offer->given.of[kind] = offer->least.of[kind];
        left -= offer->least.of[kind];
        open += offer->least.of[kind] < offer->most.of[kind];
    }
    while (left > 0 && open) {
        int64_t each = shape->even ? MAX(left / (int64_t)open, 1) : left;
        open = 0;
        for (struct offer *offer = offers; offer < offers + count; offer++) {
            int64_t more = MIN(MIN(each, left), offer->most.of[kind] - offer->given.of[kind]);
            offer->given.of[kind] += more;
            left -= more;
            open += offer->given.of[kind] < offer->most.of[kind];
        }
    }
    return !shape->total.of[kind] || left == 0;
}

static void swap(struct offer *a, struct offer *b)
{
    struct offer was_a = *a;
    *a = *b;
    *b = was_a;
}

/* Chooses among the offers that are in `among`, or all. */
static bool choose_among(struct chooser *chooser, offer_vec *offers, const struct bitset *among)
{
    const struct shape *shape = chooser->shape;
    size_t forced = 0, required = 0;
    chooser->count = 0;
    vec_each (offer, offers) {
        offer->chosen = false;
        if (among && !bitset_has(among, offer->node)) {
            if (offer->forced)
                return false;
            continue;
        }
        forced += offer->forced;
        required += shape->required_count && bitset_has(&shape->required, offer->node);
        swap(&offers->at[chooser->count++], offer);
    }
    if (chooser->count < shape->min_nodes || required < shape->required_count)
        return false;

    if (shape->max_nodes > 1 || !choose_is_free(shape))
        qsort(offers->at, chooser->count, sizeof *offers->at, offers_compare_ranks);
    else
        for (size_t i = 1; i < chooser->count; i++)
            if (offers_compare_ranks(&offers->at[i], offers->at) < 0)
                swap(&offers->at[i], offers->at);
    if (!(shape->contiguous ? choose_contiguous(chooser, forced) : choose_any(chooser)))
        return false;

    size_t chosen = 0;
    for (size_t i = 0; chosen < chooser->nodes; i++)
        if (offers->at[i].chosen)
            swap(&offers->at[chosen++], &offers->at[i]);
    qsort(offers->at, chosen, sizeof *offers->at,
          shape->even ? offers_compare_nodes : compare_sizes);
    return deal(shape, offers->at, chosen, WORKERS) &&
           deal(shape, offers->at, chosen, LOOSE_DEVICES);
}

/* Tries each of [a|b|c], starting with the one that has the best node. */
static bool choose_within_one(struct chooser *chooser, offer_vec *offers)
{
    const struct constraint *constraint = &chooser->shape->constraint;
    struct bitset listed = {0};
    VEC(const struct bitset *) order = {0};
    vec_sort(offers, offers_compare_ranks);
    vec_each (offer, offers) {
        for (size_t i = 0; i < constraint->choices.count; i++) {
            if (!bitset_has(&listed, i) && bitset_has(&constraint->choices.at[i], offer->node)) {
                bitset_add(&listed, i);
                vec_push(&order, &constraint->choices.at[i]);
            }
        }
    }
    bool made = false;
    for (size_t i = 0; !made && i < order.count; i++)
        made = choose_among(chooser, offers, order.at[i]);
    bitset_free(&listed);
    vec_free(&order);
    return made;
}

/* Offers that insist on more than the least leave enough for fewer nodes. */
static uint32_t most_nodes(const struct shape *shape, const offer_vec *offers)
{
    int64_t most = shape->max_nodes;
    for (int kind = 0; kind < DEALT_KINDS; kind++) {
        int64_t left = shape->total.of[kind];
        if (!left)
            continue;
        vec_each (offer, offers)
            left -= offer->least.of[kind] - shape->least.of[kind];
        most = MIN(most, MAX(left, 0) / shape->least.of[kind]);
    }
    return (uint32_t)most;
}

enum choice choose(const struct shape *shape, offer_vec *offers)
{
    if (!offers->count || offers->count < shape->min_nodes)
        return CHOICE_IMPOSSIBLE;
    struct chooser chooser = {
        .shape = shape,
        .offers = offers->at,
        .max_nodes = most_nodes(shape, offers),
        .steps_left = MOST_SEARCH_STEPS,
    };
    if (shape->constraint.choices.count ? choose_within_one(&chooser, offers)
                                        : choose_among(&chooser, offers, NULL))
        return CHOICE_MADE;
    return chooser.steps_left > 0 ? CHOICE_IMPOSSIBLE : CHOICE_GIVEN_UP;
}

bool choose_is_free(const struct shape *shape)
{
    return !shape->required_count && !shape->contiguous && !shape->constraint.choices.count &&
           !shape->constraint.quotas.count;
}

bool choose_is_by_rank(const struct shape *shape)
{
    return choose_is_free(shape) && !shape->rules.all.count;
}
