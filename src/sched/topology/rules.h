/* Rules about the set of nodes that one part of a job gets, as opposed to each node alone.
 *
 * All of them are hard. A soft rule is a series of hard ones: see sched/patience.h. */
#pragma once

#include "model/cluster.h"
#include "model/spec.pb-c.h"

struct shape;
struct view;

/* The kinds that confine a job to some of the nodes come first; the rest count its nodes. */
enum set_kind {
    SET_WITHIN,   /* all in one domain */
    SET_FABRIC,   /* all below one switch; it has no level */
    SET_ACROSS,   /* the workers in any two domains differ by `count` at most */
    SET_SEGMENT,  /* each domain has a multiple of `count` nodes */
    SET_SWITCHES, /* in `count` domains at most */
    SET_CROSSING, /* each domain with k of the n nodes has min(k, n - k) <= `most_crossing` */
};

/* How many nodes' traffic the domain's uplink has room for in the view, or UINT32_MAX. */
typedef uint32_t crossing_limit(struct view *view, const struct shape *shape,
                                const struct domain *domain);

struct set_rule {
    enum set_kind kind;
    const struct level *level;
    uint32_t count;
    uint32_t domains; /* of the level, that have an eligible node */
    crossing_limit *most_crossing;
    char *text; /* as an option: --within=rack */
};

struct set_rules {
    VEC(struct set_rule) all; /* by kind */
    struct bitset unlabelled; /* nodes that would be allowed, but are in no domain of some level */
    bool spreads;             /* one of them is SET_ACROSS */
};

static inline bool set_rule_confines(const struct set_rule *rule)
{
    return rule->kind <= SET_FABRIC;
}

/* Whether the part asks for its workers to be spread over nodes. */
bool part_spreads(const Part *part);
/* Reads the part's rules, once the shape has its counts, and narrows `shape->allowed` to the nodes
 * that have their labels. Fails on an unknown level, or rules that contradict each other. */
int set_rules_read(struct shape *shape, const Part *part, const struct topology *topology,
                   struct error *err);
void set_rules_limit_crossing(struct set_rules *rules, const struct level *level,
                              crossing_limit *most_crossing);
/* Once the shape has its eligible nodes: adds the rule of the fabric, if they are in several. */
void set_rules_survey(struct shape *shape, const struct topology *topology);
/* Adds to a refusal the nodes that the shape's rules leave out for want of a label. */
void set_rules_annotate(const struct shape *shape, const struct cluster *cluster,
                        struct error *err);
void set_rules_free(struct set_rules *rules);

/* The fewest workers that the shape can have. */
int64_t shape_least_workers(const struct shape *shape);
