/* The keys of `scontrol update JobId=...` that change what a job asks for. */
#pragma once

#include "base/error.h"
#include "base/times.h"
#include "model/spec.pb-c.h"

struct spec_update {
    JobSpec *spec;
    uint32_t part;       /* the one that resource keys apply to */
    struct arena *arena; /* for the spec's new strings and messages */
    seconds now;
    /* Set by a key that only a waiting job may change: its resources, partition or files. */
    bool needs_waiting;
};

/* Applies one key (TimeLimit, NumNodes, Partition, ...), in any case, by the parser of the matching
 * sbatch option. TimeLimit also takes +TIME and -TIME. It reads no clock and no environment, and
 * does not ask who may make the change. */
int spec_update_apply(struct spec_update *update, const char *key, const char *value,
                      struct error *err);
/* The same by the name of an sbatch option, for a job that has not been accepted yet. */
int spec_update_option(struct spec_update *update, const char *name, const char *value,
                       struct error *err);
