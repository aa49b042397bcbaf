/* The waiting jobs of one demand, in order. It also finds the first that is short enough for a gap.
 *
 * It is a treap, in which each entry knows the shortest time limit beneath it. */
#pragma once

#include "base/times.h"

/* A place in the order of all jobs. Lower goes first. */
struct key {
    int64_t precedence; /* reservation, tier and priority */
    int64_t order;      /* the queue policy's */
    uint64_t id;        /* the job's, then which of its partitions */
};

struct entry {
    struct key key;
    struct entry *child[2];
    seconds shortest; /* the least time that the job will accept */
    seconds shortest_beneath;
    struct ticket *ticket;
    struct demand *demand;
    uint64_t lifted_at : 63; /* sched->stirs, when it last lifted the bookings that it outranks */
    bool is_aside : 1;       /* it is out of its queue, and its key stands still */
    struct parking *parking; /* where a limit holds it, or NULL */
};

/* Zeroed is empty. */
struct queue {
    struct entry *root;
};

static inline bool key_before(const struct key *a, const struct key *b)
{
    if (a->precedence != b->precedence)
        return a->precedence < b->precedence;
    return a->order != b->order ? a->order < b->order : a->id < b->id;
}

void queue_insert(struct queue *queue, struct entry *entry);
void queue_remove(struct queue *queue, struct entry *entry);

struct entry *queue_first(const struct queue *queue);
/* The first entry after the key whose `shortest` is under `too_long`, or NULL. */
struct entry *queue_next(const struct queue *queue, const struct key *after, seconds too_long);
