/* What libpmix is told of the step, and passes on to its ranks. */
#pragma once

#include <pmix.h>

#include "pmi/world.h"

/* Each fills an array of pmix_info_t, for PMIX_DATA_ARRAY_DESTRUCT(). `directory` is the node's. */
pmix_status_t keys_of_server(const struct world *world, const char *directory, struct arena *arena,
                             pmix_data_array_t *keys);
/* Needs the server to be running. */
pmix_status_t keys_of_job(const struct world *world, const char *directory, struct arena *arena,
                          pmix_data_array_t *keys);

/* Within `directory`: where the rank may keep files. */
NEVER_NULL const char *rank_directory(const char *directory, uint32_t rank, struct arena *arena);
