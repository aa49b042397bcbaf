/* Offers, grouped by domain. */
#pragma once

#include "sched/choose.h"

struct group {
    const struct domain *domain; /* NULL for the nodes that are in none */
    offer_vec offers;            /* a slice of those that were grouped */
    int64_t most[DEALT_KINDS];
    uint32_t forced;
    uint32_t idle;        /* nodes with no job */
    uint32_t idle_nearby; /* the same, in its domain of the next wider level */
};

typedef VEC(struct group) group_vec;

/* Reorders the offers so that each domain's lie together, in the order that they had. Those that
 * have been found to hold nothing go last, in no group. Returns how many of the rest are forced. */
uint32_t groups_form(struct fleet *fleet, const struct level *level, offer_vec *offers,
                     group_vec *groups);

/* Whether its sums are enough for all of the shape. */
bool group_may_hold(const struct group *group, const struct shape *shape);
/* Domains that are in use go before whole ones, and then the fullest first. */
int groups_compare_tightness(const void *left, const void *right);
/* Puts the offers in the order in which to take them, to use as few domains of the level as can be:
 * the largest, until the tightest of the others holds the rest. Within a domain, they go by rank.
 */
void offers_order_compactly(struct fleet *fleet, const struct shape *shape,
                            const struct level *level, offer_vec *offers);

/* Moves the offers that pass the test to the front, and returns them as a slice. */
offer_vec offers_select(offer_vec *offers, bool (*test)(const struct offer *, const void *),
                        const void *context);
/* The same for those that are forced, or whose standing is no worse. */
offer_vec offers_select_standing(offer_vec *offers, rank worst);
void offers_put_chosen_first(offer_vec *offers);
/* Makes the choice that was made among copies of the offers. The chosen go first. */
void offers_adopt_choice(struct fleet *fleet, offer_vec *offers, const offer_vec *copies);
void offers_copy(offer_vec *to, const offer_vec *from);

static inline rank offer_standing(const struct offer *offer)
{
    return offer->rank >> RANK_STANDING_SHIFT;
}

/* Of offers whose chosen come first. */
static inline uint32_t offers_count_chosen(const offer_vec *offers)
{
    uint32_t count = 0;
    while (count < offers->count && offers->at[count].chosen)
        count++;
    return count;
}
