/* What jobs on different nodes have in common: volumes, and the uplinks of domains.
 * Every rate is in bits a second, and a rate of 0 was not declared, which is no limit. */
#pragma once

#include "base/bitset.h"
#include "base/error.h"
#include "model/spec.pb-c.h"

struct cluster;

/* Storage that only some nodes reach. */
struct volume {
    uint32_t index;
    const char *name;
    struct bitset nodes;
    uint64_t bandwidth;
};

/* The link between a domain and the rest of the cluster. It goes by the domain's name, because
 * domains follow the nodes' labels: at any time there may be none of that name. */
struct uplink {
    const char *domain; /* rack:r1 */
    uint64_t bandwidth;
};

const struct volume *cluster_find_volume(const struct cluster *cluster, const char *name);
/* Fails, naming the volume that was probably meant. */
int cluster_refuse_volume(const struct cluster *cluster, const char *name, struct error *err);
/* Adds a warning for each rate that the job asks for, and of which the cluster declares nothing. */
void attachments_warn(const JobSpec *spec, const struct cluster *cluster,
                      struct warnings *warnings);
