/* The memory that a daemon spends on its clients' half-sent requests and unread replies. It is
 * bounded for all of them together, and those that have been still the longest lose theirs. */
#pragma once

#include "base/list.h"

/* One connection's part. Zeroed holds nothing. */
struct ration {
    size_t bytes;
    struct link link;
};

/* The connection has just moved, and now holds this much. */
void ration_set(struct ration *ration, size_t bytes);
/* The one that must be set to nothing, or NULL if there is room for all. */
struct ration *ration_to_revoke(void);
