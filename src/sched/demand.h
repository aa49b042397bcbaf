/* What jobs ask for, interned: a million jobs share a few hundred of these.
 *
 * A request is a job's QOS, and its parts as they were typed. It has a demand for each way to meet
 * it, which is a partition for each part. Jobs wait in the queues of their demands. */
#pragma once

#include "model/reservation.h"
#include "sched/patience.h"
#include "sched/queue.h"
#include "sched/shape.h"

struct sched;

/* An advance reservation, or just its name if jobs ask for one that does not exist. */
struct enclave {
    struct reservation reservation;
    struct tenant tenant;
    bool exists;
    bool has_begun, has_ended;
};

/* Where a demand competes: its partitions, and its reservation. */
struct turf {
    struct bitset partitions, nodes;
    const struct enclave *enclave;
    VEC(struct turf *) rivals; /* see turfs_are_rivals(); itself too */
    double cpu_milli, gpu_milli;
    double backlog; /* how long its waiting jobs would fill it */

    uint32_t ahead;             /* in this walk: the jobs that wait ahead, in it or a rival */
    uint32_t bookings;          /* in this walk: of its own jobs */
    uint32_t bookings_in_sight; /* those of them that wait on no job without a time limit */
    const struct entry *leader; /* while leaders are marked */
    seconds latest_start;       /* in this round of estimates */
    double fraction;            /* of a second, after that */
};

/* What keeps a demand from starting however long it waits, unless the cluster changes. */
struct obstacle {
    uint64_t as_of; /* sched->availability */
    Reason reason;
    char *detail;
    const struct reservation *next; /* the first that leaves it too few nodes, or NULL */
};

/* The nodes that could hold some of a demand by `horizon`, as of `seen` changes. */
struct shortlist {
    struct bitset nodes;
    seconds horizon;
    uint64_t seen;
};

/* What a demand's jobs have in common, for their priority. It is zeroed until that is needed. */
struct heft {
    const struct partition *partition; /* the payee */
    double cpus, nodes;                /* as parts of the cluster's */
    double tres_term;
};

struct demand {
    /* What a walk reads of every demand. */
    gist need;         /* the least of its shapes' */
    seconds too_long;  /* jobs that need this long cannot start: 0 for all, NEVER if untried */
    uint64_t tried_at; /* fleet->gains, when that was found */
    seconds shortest;  /* in its queue */
    struct turf *turf;
    const amount *licenses;
    concern_set concerns; /* of its ties */
    bool preempts;        /* its jobs may, other than to claim a guarantee */
    struct key head_key;
    struct entry *head;

    struct queue queue;
    struct entry *candidate; /* in this walk */
    struct heap_node in_walk;
    uint64_t unplannable_at;  /* its prospects, when no time could be found for it */
    uint64_t passed_over_in;  /* the last walk in which a job's limits kept it from booking */
    uint32_t passed_over;     /* how many, in that walk */
    uint64_t out_of_sight_in; /* the last walk in which it had a booking that was not in sight */

    VEC(struct shape) shapes; /* the hardest to place first, whatever order they were given in */
    VEC(struct demand *) stricter; /* its variants that keep more soft rules, the best first */
    const char *relaxed;           /* the soft rules that it does not keep, or NULL */
    const struct partition *payee; /* its first part's, whose limits and billing apply */
    struct footprint *footprint;
    const struct ties *ties; /* or NULL */
    struct enclave *enclave;
    bool sole;
    uint32_t tier;
    uint8_t qos_height; /* under preempt/qos: see preempt/prey.c */
    bool can_be_preempted;
    VEC(struct hunt *) hunts;
    seconds default_time, max_time;
    const struct partition *time_limiter;
    double size;
    struct heft heft;

    /* Why it cannot run under this configuration, or NONE. */
    Reason bar;
    enum error_code refusal_code; /* ERR_NONE if the bar is no cause to refuse it */
    char *refusal;
    struct obstacle obstacle;
    struct shortlist shortlist;

    /* In a round of estimates. */
    struct heap_node in_round;
    struct key round_key;
    uint32_t last_round; /* in which a job that needed `last_duration` got `last_start` */
    seconds last_duration, last_start;
};

struct request {
    struct buf key;
    uint64_t users; /* tickets */
    struct qos *qos;
    amount *licenses;
    struct ties *ties; /* or NULL */
    bool sole;
    VEC(char *) partitions; /* as each part names them */
    VEC(struct demand *) demands;
    struct softness softness;
};

/* Higher goes first, whatever the priorities: jobs in a reservation, then those whose QOS may
 * preempt others, then by tier. */
static inline int64_t demand_standing(const struct demand *demand)
{
    return (demand->enclave ? 1 << 24 : 0) + (demand->qos_height << 16) + (int64_t)demand->tier;
}

/* Whether something that it wants, other than room on a node, has come free since the last pass. */
static inline bool demand_has_news(const struct demand *demand, const struct fleet *fleet)
{
    return (demand->licenses && fleet->licenses_fresh) ||
           (demand->concerns & fleet->concerns_fresh);
}

/* Where there is no plan: the nodes that a job which must wait closes to those behind it. */
static inline const struct bitset *demand_closes(const struct demand *demand)
{
    return demand->enclave ? &demand->enclave->reservation.nodes : &demand->turf->nodes;
}

/* Whether the jobs of one can wait behind those of the other. */
static inline bool turfs_are_rivals(const struct turf *a, const struct turf *b)
{
    return a->enclave == b->enclave && bitset_overlaps(&a->nodes, &b->nodes);
}

/* The request for these parts, with one more user. */
NEVER_NULL struct request *request_intern(struct sched *sched, const JobSpec *spec,
                                          const struct job *job);
/* One that nobody knows of, for a spec with no soft rules; barred by `refusal` if that is given. */
NEVER_NULL struct request *request_create(struct sched *sched, const JobSpec *spec, struct qos *qos,
                                          const struct owner *owner, const struct error *refusal);
/* Refuses a spec that, in so many variants, would take too long to work out. */
int request_check_breadth(const struct sched *sched, const JobSpec *spec, size_t variants,
                          struct error *err);
void request_drop(struct sched *sched, struct request *request);
void requests_free(struct sched *sched);

/* For the parts in these partitions, or barred by `refusal` if that is not NULL. */
NEVER_NULL struct demand *demand_create(struct sched *sched, const struct request *request,
                                        const JobSpec *spec,
                                        const struct partition *const *partitions,
                                        const struct error *refusal);
void demand_destroy(struct sched *sched, struct demand *demand);
/* Whether the allocation has each of its parts in the same partition. */
bool demand_matches(const struct demand *demand, const struct allocation *allocation);

NEVER_NULL struct turf *turf_intern(struct sched *sched, const struct demand *demand);
void turfs_free(struct sched *sched);

NEVER_NULL struct enclave *enclave_intern(struct sched *sched, const char *name);
void enclaves_free(struct sched *sched);
/* Notes the reservations that have begun or ended by now, and when the next will. */
void enclaves_follow_time(struct sched *sched);

/* Whether it could run on its nodes, or those in a reservation, were they all up and idle. */
bool demand_is_possible(struct sched *sched, struct demand *demand, const struct enclave *enclave);
NEVER_NULL const struct obstacle *demand_obstacle(struct sched *sched, struct demand *demand);
/* Jobs that need this long, or longer, cannot start until the obstacle has gone; or NEVER. */
seconds demand_obstructed_from(struct sched *sched, struct demand *demand);
/* The recurring reservation that never leaves a job of the demand this long, or NULL. */
const struct reservation *demand_recurring_bar(struct sched *sched, struct demand *demand,
                                               seconds duration);
