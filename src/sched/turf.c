/* Which demands compete for the same nodes. A job waits behind only those that do. */
#include "sched/scheduler.h"

static void add_capacity(struct turf *turf, const struct host *host)
{
    turf->cpu_milli += (double)host->capacity[LANE_CPU];
    for (uint32_t lane = host->gpu_lane; lane < host->gpu_end; lane++)
        turf->gpu_milli += (double)host->capacity[lane];
}

static struct turf *turf_create(struct sched *sched, struct bitset partitions,
                                const struct enclave *enclave)
{
    struct turf *turf = NEW(struct turf);
    *turf = (struct turf){.partitions = partitions, .enclave = enclave};
    bitset_each (index, &partitions)
        bitset_unite(&turf->nodes, &sched->cluster->partitions.at[index]->nodes);
    bitset_each (node, &turf->nodes)
        add_capacity(turf, &sched->fleet.hosts[node]);
    vec_each (other, &sched->turfs) {
        if (turfs_are_rivals(*other, turf)) {
            vec_push(&(*other)->rivals, turf);
            vec_push(&turf->rivals, *other);
        }
    }
    vec_push(&turf->rivals, turf);
    vec_push(&sched->turfs, turf);
    return turf;
}

struct turf *turf_intern(struct sched *sched, const struct demand *demand)
{
    struct bitset partitions = {0};
    vec_each (shape, &demand->shapes)
        bitset_add(&partitions, shape->partition->index);
    vec_each (turf, &sched->turfs) {
        if ((*turf)->enclave == demand->enclave &&
            bitset_covers(&(*turf)->partitions, &partitions) &&
            bitset_covers(&partitions, &(*turf)->partitions)) {
            bitset_free(&partitions);
            return *turf;
        }
    }
    return turf_create(sched, partitions, demand->enclave);
}

void turfs_free(struct sched *sched)
{
    vec_each (turf, &sched->turfs) {
        bitset_free(&(*turf)->partitions);
        bitset_free(&(*turf)->nodes);
        vec_free(&(*turf)->rivals);
        free(*turf);
    }
    vec_free(&sched->turfs);
}
