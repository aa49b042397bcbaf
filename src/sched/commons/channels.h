/* The bandwidth that is free over time on each volume and uplink that declares any.
 *
 * A volume is charged a job's rate for each of its nodes. An uplink is charged the lesser of the
 * job's bandwidth inside the domain and outside it: min(k, n - k) times the rate of one node. */
#pragma once

#include "sched/commons/ties.h"
#include "sched/timeline.h"

struct channel {
    const struct volume *volume; /* one of these two */
    const struct domain *domain;
    amount capacity;
    struct timeline line;
};

/* A level in which some domain has an uplink. */
struct metered_level {
    const struct level *level;
    uint32_t *channels; /* by domain: 1 more than the index of its channel, or 0 */
};

struct channels {
    VEC(struct channel) all; /* the volumes by their index, then the uplinks */
    VEC(struct metered_level) levels;
};

/* What a job puts on one channel. */
struct load {
    uint32_t channel;
    amount rate;
};

typedef VEC(struct load) load_vec;

void channels_init(struct channels *channels, const struct cluster *cluster);
void channels_copy(struct channels *copy, const struct channels *channels);
void channels_free(struct channels *channels);

/* NULL if the domain declares no bandwidth. */
const struct channel *channels_uplink(const struct channels *channels, const struct domain *domain);
/* What is free throughout the span. Less than none, if capacity was lowered under running jobs. */
amount channel_free(const struct channel *channel, struct span span);

/* Appends the job's loads, one for each channel that it uses. */
void channels_list_loads(const struct channels *channels, const struct ties *ties,
                         const struct allocation *allocation, load_vec *loads);
/* A `sign` of 1 enters them, and -1 strikes them out. */
void channels_hold(struct channels *channels, int sign, const struct ties *ties,
                   const struct allocation *allocation, struct span span);
bool channels_admit(const struct channels *channels, const struct ties *ties,
                    const struct allocation *allocation, struct span span);
/* The first time after `time` at which one that the job could use changes, or NEVER. */
seconds channels_next_change(const struct channels *channels, const struct ties *ties,
                             seconds time);
