/* What binds a job to jobs on other nodes: the volumes and uplinks that carry its traffic, its
 * tags, and its hard --near and --apart. Most jobs have no ties, and then pay for none of this. */
#pragma once

#include "model/job.h"
#include "sched/host.h"

/* Rates stop here, so that sums of thousands of them do not overflow. */
#define MOST_RATE (INT64_C(1) << 52)

enum tie_kind {
    TIE_UPLINKS,
    TIE_VOLUME,
    TIE_TAG,
    TIE_NEAR,
    TIE_APART,
};

struct tie {
    enum tie_kind kind;
    uint32_t part;
    const struct volume *volume;
    amount rate;     /* for each node */
    char *key;       /* the tag, and whose it is */
    const char *tag; /* the end of that */
    const struct level *level;
    bool may_be_first; /* it is to be near a tag that the job itself carries */
};

/* Each tag and volume stands for one of these bits, and all uplinks for one. Jobs whose ties have
 * no bit in common cannot affect each other. */
typedef uint64_t concern_set;

enum {
    CONCERNS = 64
};

struct ties {
    VEC(struct tie) all;
    concern_set concerns;
    bool has_tags;     /* of its own, or in its rules */
    struct gang *gang; /* if the job is made of pods, which have no other ties: see pods/gang.h */
};

/* Sets `*ties`, to NULL if there are none. It fails if the spec contradicts itself or names what
 * does not exist, and has the rest even so: the job may have started under another configuration.
 */
int ties_read(struct ties **ties, const JobSpec *spec, const struct owner *owner,
              const struct cluster *cluster, struct error *err);
void ties_destroy(struct ties *ties);

/* Appends whose tags the spec speaks of, if it speaks of any: the account's, or else the user's. */
void ties_name_scope(const JobSpec *spec, const struct owner *owner, struct buf *out);

/* These take NULL. Whether one job can be in the other's way, wherever each of them runs. */
bool ties_contend(const struct ties *a, const struct ties *b);
/* Whether the first job is to be near the second. */
bool ties_lean_on(const struct ties *ties, const struct ties *other);

/* As the user typed it: --volume=home:10G. */
void tie_format(const struct tie *tie, struct buf *out);

static inline amount rate_bounded(uint64_t bits)
{
    return (amount)MIN(bits, (uint64_t)MOST_RATE);
}
