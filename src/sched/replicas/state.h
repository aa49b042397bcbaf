/* A spread, for the files of this folder alone. */
#pragma once

#include "sched/replicas/spread.h"

/* Slack is how far a rule that does not bind is bent: the skew that it gains, or the steps up the
 * ladder that it widens by. With this much it counts for nothing. */
#define ANY_SLACK UINT32_MAX

struct spread_rule {
    const Rule *rule;
    const struct level *level;
    bool binds;
    uint32_t *counts;     /* of replicas, by domain */
    struct bitset viable; /* of --across: the domains that could hold a replica, up or down */
};

struct spread {
    struct sched *sched;
    const struct topology *topology;
    const JobSpec *spec;
    uint32_t wanted;
    struct job replica;
    struct job ideal; /* the same, without the rules that depend on what else runs */
    struct bitset eligible;
    VEC(struct spread_rule) rules;
    VEC(const struct allocation *) counted;
    const struct bitset *bounds; /* the domain on trial, while none is counted; or NULL */
    struct sketch *idle;         /* or NULL, until it is needed */
    struct map capacities;       /* of each kind of home that has been tried */
    struct arena arena;
};

bool rule_binds_replicas(const Rule *rule);
void domain_add_nodes(const struct domain *domain, struct bitset *nodes);
bool domain_has_any(const struct domain *domain, const struct bitset *nodes);
bool allocation_is_among(const struct allocation *allocation, const struct bitset *nodes);

NEVER_NULL struct sketch *spread_idle(struct spread *spread);
/* Forgets all but the first `kept` of the replicas that were counted. */
void spread_undo(struct spread *spread, size_t kept);
/* Sets `open` to the nodes that all the rules leave to the next replica. */
void spread_open(const struct spread *spread, uint32_t slack, struct bitset *open);
/* The same for one rule, unbent. */
void spread_open_by(const struct spread *spread, const struct spread_rule *rule,
                    struct bitset *open);
/* Sets `open` for the next slack after `*slack` that opens more, or returns false. Begin with
 * ANY_SLACK and an empty set. */
bool spread_open_more(const struct spread *spread, uint32_t *slack, struct bitset *open);
/* How many of the rule's viable domains have any of these nodes. */
uint32_t spread_viable_among(const struct spread_rule *rule, const struct bitset *nodes);

/* ---- home.c ---- */

/* The --within rule of the narrowest level, of those that bind or of all; or NULL. */
const struct spread_rule *spread_home_rule(const struct spread *spread, bool must_bind);
/* How many of the wanted replicas the cluster, or one domain, holds when it is idle. */
uint32_t spread_capacity(struct spread *spread);
uint32_t spread_capacity_in(struct spread *spread, const struct domain *domain);
/* The same on the sketch. */
uint32_t spread_room_in(struct spread *spread, struct sketch *sketch, const struct domain *domain);
/* Before the first replica, narrows `open` to the domains that could hold them all. A soft rule
 * that none could meet closes nothing. */
void spread_keep_homes(struct spread *spread, struct bitset *open);
/* Adds the nodes of those that have room for the most replicas on the sketch. */
void spread_find_roomiest(struct spread *spread, struct sketch *sketch, struct bitset *nodes);
