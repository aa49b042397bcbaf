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

/* Sets one key of a partition as a PartitionName row would, for `scontrol update`. With
 * `check_only`, or on failure, nothing changes. An unknown key is an error here. */
int config_update_partition(struct cluster *cluster, struct partition *partition, const char *key,
                            const char *value, bool check_only, struct warnings *warnings,
                            struct error *err);
