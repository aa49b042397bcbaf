/* The nodes of a hunt, in the order in which a search should try them. */
#pragma once

#include "sched/preempt/state.h"

/* A node may come twice: as it is, and with victims. */
struct lead {
    int64_t key[4 + TOLL_PARTS];
    uint32_t node, weight_rank;
    bool needs_victims;
};

struct leads {
    const struct search *search;
    struct bitset left[2];  /* by `needs_victims` */
    VEC(struct lead) batch; /* the best of them, last first */
    size_t batch_size;
};

void leads_init(struct leads *leads, const struct search *search);
void leads_free(struct leads *leads);
/* The next, which stays until it is dropped; or NULL. */
const struct lead *leads_peek(struct leads *leads);
void leads_drop(struct leads *leads);
