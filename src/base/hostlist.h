/* Slurm's host lists: n[01-04,7],r[1-2]n[0-3]. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

/* The default limit on the names in one list. */
#define HOSTLIST_MOST_NAMES 1000000

/* Appends the names in written order, copied into the arena, and keeps repeats. A list of more than
 * `most` names is refused with ERR_LIMIT before any is made. */
int hostlist_expand(struct arena *arena, const char *text, size_t most, string_vec *names,
                    struct error *err);

/* Folds neighbours into ranges, in the order given: one bracket for each name, at its end. */
void hostlist_compress(struct buf *out, const char *const *names, size_t count);

/* The order of a sorted host list: by prefix, then by number. */
int hostname_compare(const char *a, const char *b);
void hostlist_sort(const char **names, size_t count);
