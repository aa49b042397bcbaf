/* What is free on one node over time: a room for each step of a staircase.
 *
 * The first step is the present. It shows what jobs really hold, even those past their limits. */
#pragma once

#include "sched/host.h"

/* As the start of a span: the present, as it really is. */
#define PRESENT INT64_MIN
/* Later than every step. */
#define NEVER (2 * FOREVER)

struct span {
    seconds from, until;
};

/* Who is on a node, as far as that can keep others off it. */
struct tenant {
    uid_t uid;
    bool sole;            /* shares with no other user */
    uint32_t reservation; /* the advance reservation that a job uses, or that this is; or 0 */
    bool is_reservation;
    bool maintenance;
};

struct tenancy {
    struct tenant tenant;
    struct span span;
};

struct step {
    seconds time;
    gist gist;
};

struct timeline {
    VEC(struct step) steps;
    VEC(amount) rooms; /* `width` lanes for each step */
    uint32_t width;
    uint32_t bookings;       /* holds that start later. Without any, room only grows with time */
    uint32_t fences;         /* tenancies that keep someone off */
    const struct host *host; /* NULL for the cluster's licences, which have no gist */
    VEC(struct tenancy) tenancies;
};

void timeline_init(struct timeline *line, const struct host *host, const amount *capacity,
                   uint32_t width);
void timeline_copy(struct timeline *copy, const struct timeline *line);
void timeline_free(struct timeline *line);

/* A `sign` of 1 takes or moves in, and -1 undoes just that. */
void timeline_hold(struct timeline *line, int sign, struct span span, const amount *taken);
void timeline_settle(struct timeline *line, int sign, struct span span, struct tenant tenant);

/* Adds to one lane, for all time. */
void timeline_resize(struct timeline *line, uint32_t lane, amount more);

/* What is free throughout the span: in `scratch`, or in the timeline until it next changes. */
const amount *timeline_room(const struct timeline *line, struct span span, amount *scratch);
/* Whether every gist in the span covers the need. */
bool timeline_covers(const struct timeline *line, struct span span, gist need);
/* Whether any gist up to that time does. */
bool timeline_promises(const struct timeline *line, seconds by, gist need);
/* A tenancy that keeps this tenant off the node for some of the span, or NULL. */
const struct tenancy *timeline_fence(const struct timeline *line, struct span span,
                                     struct tenant tenant);
/* Whether an advance reservation does. */
bool timeline_is_reserved(const struct timeline *line, struct span span, struct tenant tenant);

/* The first run of start times, from `from` on, at which the gists cover the need for `duration`.
 * It is from NEVER if there is none. */
struct span timeline_opening(const struct timeline *line, seconds from, seconds duration,
                             gist need);
/* The first time after `time` at which a step begins, or a tenancy begins or ends; or NEVER. */
seconds timeline_next_change(const struct timeline *line, seconds time);
