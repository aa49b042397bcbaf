/* The options that select jobs, which squeue and sacct share. */
#pragma once

#include "base/error.h"
#include "model/message.h"
#include "wire/listing.pb-c.h"

/* Fills a repeated field of strings from a comma-separated list, which may be NULL. */
#define FILTER_SET_WORDS(arena, filter, field, list)                                               \
    ((filter)->field = filter_split(arena, list, &(filter)->n_##field))
const char **filter_split(struct arena *arena, const char *list, size_t *count);

/* Goes on past a user who does not exist, and then fails. */
int filter_add_users(JobFilter *filter, const char *list, struct arena *arena, struct error *err);

/* Takes Slurm's states, and so also those that no job of Berth's ever has: a filter that has
 * neither `states` nor `completing` afterwards can match nothing. */
int filter_add_states(JobFilter *filter, const char *list, struct arena *arena, struct error *err);
