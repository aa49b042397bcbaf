/* Trackable resources: what limits, usage and priority count.
 *
 * Their names are cpu, mem, node, billing, gres/gpu, gres/gpu:a100 and license/matlab. A typed
 * device counts under both of its names. Amounts are in thousandths, memory's too: of a MiB. */
#pragma once

#include "base/error.h"
#include "base/map.h"

/* Small and dense, so that it can index an array. Ids are never stored: names are. */
typedef uint32_t tres_id;

enum {
    TRES_CPU,
    TRES_MEMORY,
    TRES_NODE,
    TRES_BILLING,
};

struct tres_names {
    struct arena arena;
    string_vec by_id; /* in lower case */
    struct map ids;
};

void tres_names_init(struct tres_names *names);
void tres_names_free(struct tres_names *names);
/* The id of the name, whatever its case; a new one if need be. */
tres_id tres_intern(struct tres_names *names, const char *name);

struct tres_count {
    tres_id id;
    int64_t milli;
};

/* A few amounts, in the order in which they were first added. Zeroed is none. */
typedef VEC(struct tres_count) tres_vec;

void tres_add(tres_vec *tres, tres_id id, int64_t milli);

static inline int64_t tres_get(const tres_vec *tres, tres_id id)
{
    vec_each (count, tres)
        if (count->id == id)
            return count->milli;
    return 0;
}

struct tres_weight {
    tres_id id;
    double each; /* for one CPU, MiB or device */
};

typedef VEC(struct tres_weight) tres_weights;

/* Appends those of CPU=1.0,Mem=0.25G,GRES/gpu=2, in which 0.25G is 0.25 for each GiB. */
int tres_weights_parse(struct tres_names *names, const char *text, tres_weights *weights,
                       struct error *err);
