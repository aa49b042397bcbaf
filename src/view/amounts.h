/* Moments, sizes and trackable resources (TRES), as the query commands spell them. */
#pragma once

#include "base/buf.h"
#include "base/vec.h"
#include "view/row.h"

/* In SLURM_TIME_FORMAT. FOREVER is "NONE". */
void put_moment(struct buf *out, seconds moment, const struct display *display);

/* `amount` of `unit`, as 1500M, 4G or 1.50G, unless the display asks for a unit or for none. */
void put_size(struct buf *out, uint64_t amount, enum unit unit, const struct display *display);

struct tres_device {
    const char *kind, *type; /* with no type: all of the kind */
    uint64_t milli;
};

/* An amount of each resource. Names are borrowed. Zeroed is empty. */
struct tres {
    uint64_t cpu_milli, memory_mib, nodes;
    bool billed; /* has the entry "billing" */
    int64_t billing_beyond_cpus;
    VEC(struct tres_device) devices; /* by kind, then type */
};

static inline uint64_t tres_billing(const struct tres *tres)
{
    return tres->billed ? tres->cpu_milli + (uint64_t)tres->billing_beyond_cpus : 0;
}

/* Counts for the type, and for the kind as a whole. */
void tres_add_device(struct tres *tres, const char *kind, const char *type, uint64_t milli);
void tres_add_grant(struct tres *tres, const NodeGrant *grant);
void tres_free(struct tres *tres);

enum tres_order {
    TRES_AS_SCONTROL, /* cpu=2,mem=4G,node=1,billing=2,gres/gpu=1,gres/gpu:a100=1 */
    TRES_AS_SACCT,    /* billing=2,cpu=2,gres/gpu:a100=1,gres/gpu=1,mem=4G,node=1 */
};

/* Into an empty buffer. Amounts of 0 are left out. */
void tres_put(struct buf *out, const struct tres *tres, enum tres_order order,
              const struct display *display);

uint64_t totals_gpu_milli(const PartTotals *totals);
uint64_t totals_billing_milli(const PartTotals *totals);

/* gpu, or gpu:a100. */
void put_device_name(struct buf *out, const char *kind, const char *type);
