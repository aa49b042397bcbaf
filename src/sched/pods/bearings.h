/* How other pods bear on where a gang's may go, over one span: counts of them by domain.
 *
 * Anti-affinity and ports hold over the whole of both pods' spans, whichever came first. Affinity
 * and spread hold at the start. The gang's own pods count like any other, once they are seated. */
#pragma once

#include "sched/pods/crowd.h"
#include "sched/pods/gang.h"

/* Why a pod may not go on a node. */
enum objection {
    OBJECTION_NONE,
    OBJECTION_PORT,
    OBJECTION_SHUNS,
    OBJECTION_SHUNNED,
    OBJECTION_AFFINITY,
    OBJECTION_SPREAD,
    OBJECTIONS,
};

typedef VEC(struct count *) count_list;

struct bearings {
    const struct gang *gang;
    count_list *by_role;
    bool is_alone;  /* it is not known who else is there, so only clashes within the gang count */
    bool is_hemmed; /* a booking has a part in them */
    seconds next_change; /* after the span's start, of all that they count; or NEVER */
    int64_t work;        /* in nanoseconds, roughly */
    struct arena arena;
};

/* `crowd` may be NULL. Pods that have been promised a start by `due` have not yet evened out a
 * spread, and do already take their turn in it. */
void bearings_take(struct bearings *bearings, const struct gang *gang, const struct crowd *crowd,
                   struct span span, seconds due);
void bearings_free(struct bearings *bearings);

/* Seats a pod of that part on the node, or with a `sign` of -1 takes it off again. */
void bearings_seat(struct bearings *bearings, int sign, uint32_t part, uint32_t node);
enum objection bearings_object(struct bearings *bearings, uint32_t part, uint32_t node);

/* Whether these two differ between nodes. For both, higher is better. */
bool bearings_have_wishes(const struct bearings *bearings, uint32_t part);
double bearings_liking(const struct bearings *bearings, uint32_t part, uint32_t node);
double bearings_evenness(const struct bearings *bearings, uint32_t part, uint32_t node);

/* Whether an allocation that is not entered would keep every hard rule. */
bool crowd_admits(const struct crowd *crowd, const struct gang *gang,
                  const struct allocation *allocation, struct span span);
/* The first time after `time` at which the gang's rules may allow more, or NEVER. */
seconds crowd_next_change(const struct crowd *crowd, const struct gang *gang, seconds time);
