/* A site's files, written to a temporary directory and loaded. Each call ends the last site. */
#pragma once

#include "config/config.h"

/* Names and contents in turn, after the text of slurm.conf. NULL if there are errors. */
#define site_load(...) site_load_files(__VA_ARGS__, NULL)
struct cluster *site_load_files(const char *conf, ...);
struct cluster *site_load_bytes(const void *data, size_t length);
struct cluster *site_load_path(const char *path);

/* Those of the last site, as lines of FILE:LINE: MESSAGE with no directory. */
const char *site_warnings(void);
const char *site_errors(void);

/* Valid until the next call. */
const char *site_names(const struct cluster *cluster, const struct bitset *nodes);
/* Each as KIND:TYPE:FILE:CORES, then xCOUNT for a pool or /SHARDS, with blanks between. */
const char *site_devices(const struct cluster *cluster, const char *node);

/* A cluster with nothing to warn about, for tests that add one line to it. */
#define NODES "NodeName=n[1-4] CPUs=8 RealMemory=1000\n"
#define PARTITION "PartitionName=p Nodes=ALL Default=YES\n"
