/* Choosing a shape's nodes from those that have room, and dealing its workers among them. */
#pragma once

#include "sched/shape.h"

struct offer {
    rank rank;
    uint32_t node;
    struct portion least, most;
    struct portion given;
    bool forced; /* the choice must include it */
    bool chosen;
    bool is_rough; /* `most` is only a bound, and `rank` only a standing: see offer_refine() */
};

typedef VEC(struct offer) offer_vec;

enum choice {
    CHOICE_MADE,
    CHOICE_IMPOSSIBLE,
    CHOICE_GIVEN_UP, /* the search reached its bound */
};

/* Marks the offers that it takes as `chosen`, with what each is `given`. Reorders them. */
enum choice choose(const struct shape *shape, offer_vec *offers);

int offers_compare_ranks(const void *left, const void *right);
int offers_compare_nodes(const void *a, const void *b);

/* Whether the best-ranked few offers are all that choose() is likely to need. */
bool choose_is_free(const struct shape *shape);
/* The same, and there are no rules about the set of nodes either. */
bool choose_is_by_rank(const struct shape *shape);

/* A rank's high bits hold the user's preference and the node's weight. */
enum {
    RANK_STANDING_SHIFT = 44
};
