/* A site's slurm.conf, gres.conf and topology.conf, read into a `struct cluster`. */
#pragma once

#include "model/cluster.h"

struct finding {
    const char *file;
    unsigned line; /* 0 if it is about the whole file */
    const char *message;
};

/* Zeroed is empty. */
struct findings {
    struct arena arena;
    VEC(struct finding) warnings, errors;
};

/* Reads the file, and the others beside it. Returns NULL if there are errors. */
struct cluster *config_load(const char *path, struct findings *findings);

/* FILE:LINE: MESSAGE */
void finding_format(const struct finding *finding, struct buf *out);
void findings_free(struct findings *findings);

/* One key of a partition, as a PartitionName row has it, for `scontrol update`. */
struct partition_change {
    const char *key, *value;
};

/* Whether the partition could have all these changes together. An unknown key is an error here. */
int config_check_partition(struct cluster *cluster, const struct partition *partition,
                           const struct partition_change *changes, size_t count,
                           struct warnings *warnings, struct error *err);
/* Makes one, without regard to the partition's other keys. On failure nothing changes. */
int config_change_partition(struct cluster *cluster, struct partition *partition,
                            struct partition_change change, struct error *err);
