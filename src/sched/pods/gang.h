/* The pods of one request, which start together: a group, or a lone pod. */
#pragma once

#include "sched/commons/ties.h"
#include "sched/pods/looks.h"

struct sched;
struct shape;

/* Every gang hears when a pod that shuns others leaves. Only one with rules about other pods hears
 * of all that come and go. */
#define CONCERN_SHUNNERS (UINT64_C(1) << 62)
#define CONCERN_ALL_PODS (UINT64_C(1) << 63)

struct role_spread {
    const PodSpread *rule;
    const struct pod_level *level;
    struct bitset nodes;   /* whose pods count */
    struct bitset domains; /* of those */
};

/* The pods of one part. */
struct pod_role {
    const PodRules *rules;
    VEC(struct look *) members; /* the gang's own selectors cannot tell them apart */
    VEC(struct role_spread) spreads;
    struct bitset nodes; /* that its selectors, its tolerations and `within` allow */
    uint32_t *liking;    /* by node, or NULL if it is 0 for all; like the next */
    uint32_t *soft_taints;
    bool has_rules; /* about other pods, and hard ones */
};

struct gang {
    struct podland *land;
    VEC(struct pod_role) roles; /* by part */
    const struct pod_level *within;
    size_t size;
    int32_t priority; /* the lowest of its pods' */
    bool never_preempts, has_rules, shuns;
    char *verdict; /* see verdict.c */
    uint64_t verdict_as_of;
    struct arena arena;
};

static inline bool spec_has_pods(const JobSpec *spec)
{
    return spec->n_parts && spec->parts[0]->pods;
}

/* NULL for ties that are not those of pods, or for none. */
static inline struct gang *gang_of(const struct ties *ties)
{
    return ties ? ties->gang : NULL;
}

static inline const char *gang_namespace(const struct gang *gang)
{
    return gang->roles.at->members.at[0]->pod->namespace_name;
}

/* The spec without the labels that no selector reads. It borrows from the first. */
NEVER_NULL const JobSpec *gang_plain_spec(const JobSpec *spec, const struct cluster *cluster,
                                          struct arena *arena);
/* Ties that have nothing but the gang. */
NEVER_NULL struct ties *gang_read(struct podland *land, const JobSpec *spec);
/* Takes NULL. */
void gang_destroy(struct gang *gang);
/* Makes a shape that has been read ask for just what its pods do, on the nodes that they allow. */
void gang_equip(const struct gang *gang, const Part *part, struct shape *shape);
/* Before a spec of pods is adopted. Nobody looks for victims while all have one priority. */
void gang_note_priority(struct sched *sched, const JobSpec *spec);

/* The latest start that may be booked for the job. */
seconds gang_booking_horizon(const struct gang *gang, const struct job *job, seconds now);

/* Who must hear that pods have come, or with a `sign` of -1 gone. */
concern_set pods_news(const struct podland *land, int sign, bool shuns);
/* Whether the second can keep the first off a node that has room. */
bool gang_is_hindered_by(const struct gang *gang, const struct gang *other);
/* Whether the first requires to be near the second. */
bool gang_leans_on(const struct gang *gang, const struct gang *other);
