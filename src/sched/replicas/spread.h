/* How --within and --across bind the replicas of a service together.
 *
 * The scheduler knows each replica as a job of its own. A spread counts those that run, and says
 * which nodes that leaves open to the next. Its caller closes the rest to that replica, so starts,
 * bookings and preemption all keep the rules without knowing of them. A spread is made for one
 * question, and is valid until the scheduler next changes. */
#pragma once

#include "sched/sketch.h"

struct spread;

/* Whether the spec has a rule that binds its replicas together. */
bool spread_is_ruled(const JobSpec *spec);
/* The spec of one replica as a job of its own, which borrows from `spec`. */
NEVER_NULL JobSpec *spread_lone_spec(const JobSpec *spec, struct arena *arena);

/* How far the next replica may stray from the rules. */
struct leeway {
    bool may_break; /* the hard ones */
    seconds waited; /* against the patience of the soft ones */
};

/* For `wanted` replicas in all, none of which is counted yet. It borrows the spec. */
NEVER_NULL struct spread *spread_create(struct sched *sched, const struct owner *owner,
                                        const JobSpec *spec, uint32_t wanted, struct leeway leeway);
void spread_destroy(struct spread *spread);
/* Counts a replica that runs, and borrows its allocation. */
void spread_add(struct spread *spread, const struct allocation *allocation);

/* Refuses what could not be met with every node up and idle. */
int spread_admit(struct spread *spread, struct warnings *warnings, struct error *err);

/* Adds the nodes that the next replica must keep off. */
void spread_close(struct spread *spread, struct bitset *closed);
/* The least wait at which a soft rule will stop holding out, or FOREVER. */
seconds spread_patience(const struct spread *spread);
/* Whether the rules that bind let the next replica have this allocation. */
bool spread_allows(struct spread *spread, const struct allocation *allocation);
/* Moves a decision to start the next replica, if there is room now that strays less from the
 * rules, or for the first replica in a domain that has room for more of the others. */
void spread_improve(struct spread *spread, struct decision *decision);
/* Appends, as options with spaces between, the rules that the allocation would not meet. */
void spread_name_broken(struct spread *spread, const struct allocation *allocation,
                        struct buf *out);

/* Places the next replica on the sketch, as near to the rules as there is room, and counts it.
 * Appends the rules that it breaks. NULL if the rules that bind leave it no room. */
const struct allocation *spread_rehearse(struct spread *spread, struct sketch *sketch,
                                         struct buf *broken);
/* Whether this many more would fit, the rules of the group aside. */
bool spread_has_room(struct spread *spread, struct sketch *sketch, uint32_t count);

struct spread_tally {
    const struct domain *domain;
    uint32_t replicas;
    bool is_open;
};

struct spread_hold {
    const char *rule; /* --across=zone */
    struct spread_tally *tallies;
    size_t count;
};

/* The rule that keeps the next replica from room that the sketch has for it, with each domain of
 * its level that could hold one. `rule` is NULL if there is no such room, or if it could start. */
struct spread_hold spread_find_hold(struct spread *spread, struct sketch *sketch,
                                    struct arena *arena);
