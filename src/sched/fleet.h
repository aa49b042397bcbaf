/* The nodes as they are now: their hardware, their calendar, and a journal of what changed.
 *
 * The journal is how costs follow changes rather than the size of the cluster. Whoever caches
 * something about nodes remembers how far they have read, and catches up when next asked. */
#pragma once

#include "base/heap.h"
#include "sched/calendar.h"

typedef VEC(uint32_t) node_vec;

struct change {
    gist present; /* covers nothing if the node is unusable, or has changed again */
    uint32_t node;
    bool freed; /* by the world, as opposed to by a change of plan */
};

struct node_state {
    struct heap_node by_next_step;
    seconds next_step;
    uint64_t last_change;
    uint32_t jobs;
    bool fresh;
    struct bitset busy_cpus;
    struct bitset drained; /* devices */
};

struct fleet {
    const struct cluster *cluster;
    size_t count;
    struct host *hosts;
    uint32_t model_count, model_gpus[MOST_MODELS];
    struct node_state *states;
    gist *present; /* as in the latest change of each node */
    struct bitset usable;
    struct bitset impaired; /* nodes that have drained devices */
    struct calendar calendar;
    struct heap by_next_step; /* the nodes whose room will change */

    struct change *journal; /* a ring */
    uint64_t journal_size, changes;

    /* Nodes, licences and concerns that gained room since every waiting job was last considered. */
    node_vec fresh;
    bool licenses_fresh;
    concern_set concerns_fresh;
    uint64_t gains;
    uint64_t upheavals;         /* gains that the journal does not tell of */
    uint64_t tidings[CONCERNS]; /* the same, for each concern */

    struct podland *podland; /* or NULL */

    amount *scratch[3];
    node_vec scratch_nodes;
    uint32_t *marks; /* one more than there are nodes, to index by node or domain; left zeroed */
    int64_t work;    /* in nanoseconds, roughly */
};

void fleet_init(struct fleet *fleet, const struct cluster *cluster);
void fleet_free(struct fleet *fleet);

void fleet_set_usable(struct fleet *fleet, uint32_t node, bool usable);
/* Enters the node in the journal, for a change that is not one of room. */
void fleet_touch(struct fleet *fleet, uint32_t node);
/* As calendar_hold(). `by_plan`: the claim is a booking that is only being moved. */
void fleet_hold(struct fleet *fleet, int sign, const struct claim *claim, bool by_plan);
/* Tells the jobs that share any of these concerns that their chances have changed. */
void fleet_announce(struct fleet *fleet, concern_set concerns);
/* The same, for those who care that a job with these ties has come, or with a `sign` of -1 gone. */
void fleet_announce_ties(struct fleet *fleet, int sign, const struct ties *ties);
/* A number that grows with each such announcement. */
static inline uint64_t fleet_tidings(const struct fleet *fleet, concern_set concerns)
{
    uint64_t sum = 0;
    for (; concerns; concerns &= concerns - 1)
        sum += fleet->tidings[__builtin_ctzll(concerns)];
    return sum;
}
/* As timeline_settle(), on each of the nodes. */
void fleet_settle(struct fleet *fleet, int sign, const struct bitset *nodes, struct span span,
                  struct tenant tenant);

/* The room of an idle node, less its drained devices: its capacity, or `scratch`. */
const amount *fleet_serviceable(const struct fleet *fleet, uint32_t node, amount *scratch);
/* Whether the node is usable, and none of the devices is drained. */
bool fleet_can_serve(const struct fleet *fleet, const struct grant *grant);

/* The fleet's one list of nodes to work through, emptied. */
NEVER_NULL node_vec *fleet_scratch_nodes(struct fleet *fleet);
/* Fetches these nodes from memory together. One by one, the waits cost more than the work. */
void fleet_prefetch(const struct fleet *fleet, const node_vec *nodes);

/* A gist that covers the present room of each fresh node. */
gist fleet_fresh_gist(const struct fleet *fleet);
void fleet_clear_fresh(struct fleet *fleet);

/* When any node's room next changes, or NEVER. */
seconds fleet_next_step(const struct fleet *fleet);
/* Adds the nodes whose room changes by that time. Returns whether no other node's ever will. */
bool fleet_changing_by(const struct fleet *fleet, seconds time, node_vec *nodes);

/* Whether a reader that has seen this many changes does better to catch up than to start again. */
static inline bool fleet_remembers(const struct fleet *fleet, uint64_t seen)
{
    return seen && fleet->changes - seen <= fleet->journal_size;
}

static inline const struct change *fleet_change(const struct fleet *fleet, uint64_t number)
{
    return &fleet->journal[number & (fleet->journal_size - 1)];
}
