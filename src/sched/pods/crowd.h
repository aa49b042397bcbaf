/* Where and when each pod is, whoever placed it: a calendar's part in the rules between pods. */
#pragma once

#include "sched/timeline.h"

struct gang;
struct look;

struct pod_seat {
    struct span span;
    uint32_t node;
};

/* The pods that look alike, on one run of nodes: few enough to search for one that leaves. */
struct throng {
    struct look *look; /* these two are its key */
    size_t run;
    VEC(struct pod_seat) seats;
};

/* Zeroed is empty. */
struct crowd {
    struct map throngs;
    struct map opinionated; /* those of them that have terms, and so bear even on a plain pod */
};

void crowd_copy(struct crowd *copy, const struct crowd *crowd);
void crowd_free(struct crowd *crowd);

/* A `sign` of 1 enters the pods, and -1 strikes them out. */
void crowd_hold_one(struct crowd *crowd, int sign, struct look *look, struct pod_seat seat);
void crowd_hold(struct crowd *crowd, int sign, const struct gang *gang,
                const struct allocation *allocation, struct span span);
