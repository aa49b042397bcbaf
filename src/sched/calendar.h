/* The timelines of all nodes, and of what they share: licences, volumes, uplinks and tags. */
#pragma once

#include "sched/commons/channels.h"
#include "sched/commons/tags.h"
#include "sched/pods/crowd.h"

/* The plan's stand-in for no time limit. */
#define LONGEST_RUN (INT64_C(3650) * DAY)

struct calendar {
    struct timeline *nodes;
    size_t node_count;
    struct timeline licenses; /* a lane for each of the cluster's */
    struct channels channels;
    struct tags tags;
    struct crowd crowd;
    amount *scratch; /* as wide as any timeline */
    uint32_t widest;
};

/* What a job holds, or will. */
struct claim {
    struct allocation *allocation;
    const amount *licenses; /* or NULL */
    struct tenant tenant;
    struct span span;
    const struct ties *ties; /* or NULL */
};

void calendar_init(struct calendar *calendar, const struct cluster *cluster,
                   const struct host *hosts);
void calendar_copy(struct calendar *copy, const struct calendar *calendar);
void calendar_free(struct calendar *calendar);

/* A `sign` of 1 enters the claim, and -1 strikes it out. */
void calendar_hold(struct calendar *calendar, int sign, const struct claim *claim);
bool calendar_has_licenses(const struct calendar *calendar, const amount *licenses,
                           struct span span);
/* Whether a claim that is not entered would fit, over that span instead of its own. */
bool calendar_admits(const struct calendar *calendar, const struct claim *claim, struct span span);
/* When such a claim, which fits until `after`, would first clash; at most `claim->span.until`. */
seconds calendar_first_clash(const struct calendar *calendar, const struct claim *claim,
                             seconds after);
