/* sinfo --states: "idle,mix" selects nodes in either state, and "idle&drain" nodes in both. */
#pragma once

#include "base/error.h"
#include "wire/listing.pb-c.h"

/* Zeroed selects every node. */
struct state_filter {
    VEC(const struct state_word *) words;
    bool needs_all;
};

int state_filter_read(struct state_filter *filter, const char *text, struct error *err);
bool state_filter_has(const struct state_filter *filter, const NodeInfo *node);
void state_filter_free(struct state_filter *filter);
