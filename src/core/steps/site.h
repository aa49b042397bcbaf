/* What the stages of placing one component of a step share.
 *
 * As in Slurm, a step holds all of the job's CPUs on its nodes unless it is exact, which asking for
 * CPUs for each task implies. Memory and devices are held only by a step that asks for them; the
 * others see all of the job's. */
#pragma once

#include "base/sizes.h"
#include "base/text.h"
#include "core/state.h"
#include "model/ranks.h"

/* One node of the job. */
struct site {
    const struct node *node;
    NodeGrant *whole; /* what the job has there */
    NodeGrant *free;  /* and what no step holds */
    struct bitset free_cpus;
    bool is_shared;    /* some step holds CPUs */
    uint32_t mentions; /* in the step's node list */
    uint32_t capacity, tasks;
};

struct placing {
    const StepSpec *spec;
    const Part *ask;
    struct distribution how;
    struct arena *arena;
    VEC(struct site) sites;
    size_t named; /* how many of them the step's node list has */
};

/* spread.c: sets each site's `tasks`. False if they do not fit. */
bool placing_spread(struct placing *placing);
/* grant.c: fills the record's grants for those tasks. False if they do not fit. */
bool placing_grant(struct placing *placing, StepRecord *record);

static inline bool is_exact(const StepSpec *spec)
{
    return spec->exact || spec->part->cpu_milli_per_task || spec->part->cpus_per_gpu;
}

static inline bool device_matches(const DeviceAsk *ask, const DeviceGrant *device)
{
    return text_equal(ask->kind, device->kind) &&
           (!*ask->type || text_equal(ask->type, device->type));
}

static inline bool asks_for_kind(const Part *ask, const char *kind)
{
    for (size_t i = 0; i < ask->n_devices; i++)
        if (text_equal(ask->devices[i]->kind, kind))
            return true;
    return false;
}

static inline uint64_t devices_on(const NodeGrant *grant, const DeviceAsk *ask)
{
    uint64_t milli = 0;
    for (size_t i = 0; i < grant->n_devices; i++)
        if (device_matches(ask, grant->devices[i]))
            milli += grant->devices[i]->milli;
    return milli;
}

static inline uint64_t gpus_on(const NodeGrant *grant)
{
    return devices_on(grant, &(DeviceAsk){.kind = "gpu", .type = ""});
}

static inline uint64_t cpu_milli_per_task(const Part *ask)
{
    return ask->cpu_milli_per_task ? ask->cpu_milli_per_task : MILLI;
}
