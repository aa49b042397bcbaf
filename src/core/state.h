/* What the core holds. Only core/ includes this. */
#pragma once

#include "base/heap.h"
#include "base/list.h"
#include "core/core.h"
#include "model/dependency.h"
#include "model/states.h"
#include "model/task_set.h"
#include "sched/sched.h"

struct timer {
    struct heap_node node;
    seconds due;
    void (*fire)(struct core *core, struct timer *timer);
};

/* A JobSpec, kept packed and shared by an array's tasks, beside the few fields that are hot. */
struct spec {
    uint32_t references, parts, length, replicas;
    bool has_group_rules; /* which bind its replicas together */
    uint16_t mail_events; /* see hooks/mail.h */
    JobSpec__Form form;
    seconds begin, latest_start, deadline;
    const char *name;
    struct spec *model; /* if `bytes` are compressed: the spec that is their dictionary */
    uint8_t bytes[];    /* `length` of them, when they are not */
};

/* A job that waits, runs, or ended within MinJobAge. The waiting tasks of an array share one
 * entry, a bundle, and each gets its own when it starts or is changed. */
struct entry {
    struct job job;
    struct spec *spec;
    uint64_t payload;
    uint32_t attempt, array_task;
    /* Narrow, since there may be millions. */
    uint8_t state;          /* a JobState */
    uint8_t hold;           /* a JobRecord__Hold */
    uint16_t reason;        /* a Reason: while it waits, what keeps it from the scheduler's queue */
    uint32_t node_failures; /* that have requeued it: see hold_is_for_failures() */
    struct member *member;  /* if it belongs to an array */
    struct dependency *dependency; /* what is still unmet */
    struct run *run;               /* from its start until its last process is gone */
    struct ending *ending;         /* after that */
    struct timer timer;
    struct link changed;
};

/* Zeroed, unless the job has been chosen as a victim. */
struct eviction {
    job_id preemptor;
    bool requeues;
    seconds time, deadline;
};

struct metric {
    char *name;
    double value;
};

struct run {
    bool script_running, requeue_follows, cancelled_by_user, shared_uplink;
    JobRecord__Hold hold_on_requeue;
    JobState script_state;
    uid_t cancelled_by;
    uint32_t exit_code, exit_signal, derived_exit_code, derived_exit_signal, next_step;
    bool had_interactive_step;
    bool is_tentative; /* see run_start() */
    uint16_t master_port;
    seconds ended_at;        /* the latest end that a node has reported, by its own clock */
    struct buf script_usage; /* a packed Usage */
    char *failure;
    char *span, *relaxed; /* as in its record; `relaxed` is NULL for none */
    seconds topology_wait;
    struct eviction eviction;
    VEC(struct metric) metrics;
    struct meter *meter;      /* once it has been sampled */
    struct idle_watch *idle;  /* if it has been under IdleReclaim */
    VEC(struct step *) steps; /* those that still run */
};

/* All that is left of a finished job is its last record, packed, without the spec. */
struct ending {
    seconds time;
    size_t length;
    uint8_t packed[];
};

/* How long a service's waiting replicas could have started, but for a soft rule of the group. */
struct group_holdout {
    seconds before;       /* the present stretch */
    seconds since, until; /* of that stretch, or 0 */
};

struct array {
    job_id id;
    uint32_t throttle, members, unfinished, waiting, running; /* the counts are of entries */
    struct list all, queued; /* of members; `queued` has those that wait */
    struct map singles;      /* task id to entry */
    VEC(struct entry *) bundles;
    bool preempts;        /* some task has had a pledge */
    struct bitset failed; /* task ids */
    job_id turn;          /* of a service: see replicas.h */
    bool review_is_due;   /* its waiting replicas are in `to_review` */
    struct group_holdout holdout;
};

struct member {
    struct array *array;
    struct entry *entry;
    struct task_set tasks; /* empty unless this is a bundle */
    struct link all, queued;
    uint32_t crashes;     /* of a replica, in a row */
    seconds restart_time; /* when its back-off ends */
};

struct step {
    struct entry *entry;
    StepRecord *record;
    struct bitset unreported; /* indices into the record's grants */
    seconds ended_at;         /* the latest of the nodes that have reported */
    bool was_stopped;         /* an order to stop reached some of its tasks */
    struct arena arena;
    struct link changed;
};

/* A node's live state. It outlasts changes of configuration. */
struct host {
    const struct node *node;
    NodeRecord *record;
    NodeStatus *status;
    struct arena arena; /* for those two */
    peer_id link;       /* 0 while its agent is not connected */
    seconds linked_at, last_busy;
    VEC(struct entry *) jobs;
    VEC(StepKey) stale;       /* steps that run there and should not */
    bool is_mislabelled;      /* the scheduler has yet to learn that a label of it is false */
    struct last_sample *last; /* or NULL */
    uint64_t sample_answered; /* the serial number of an order */
    seconds sample_ordered_at;
    uint32_t chores;    /* prologs and epilogs of jobs that have left, which it has yet to end */
    uint32_t condition; /* as triggers last saw it */
    struct timer silence;
    struct link changed;
};

struct slot {
    job_id id;
    struct entry *entry; /* NULL once it is retired */
};

struct core {
    struct core_options options;
    struct cluster *cluster;
    struct roster *roster;
    struct sched *sched;
    seconds now;
    char *frozen, *damage;
    const FilterAnswer *filtered; /* for the request in hand, if it has been to the filter */
    Counters counters;
    uint64_t sequence, sample_serial;

    VEC(struct slot) slots; /* by ascending id */
    size_t retired_slots, unfinished_jobs;
    struct map arrays, owners;
    struct map models;    /* by user: see spec.c */
    struct bitset failed; /* ids of retired jobs and arrays that did not complete */
    VEC(job_id) to_review;
    VEC(job_id) tentative;     /* starts that nobody has been told of */
    VEC(JobRecord *) homeless; /* while restoring: jobs whose nodes are no longer configured */

    VEC(struct host *) hosts; /* by node index */
    struct map watches;       /* job or array id to struct watch */
    struct map waiters;       /* client to struct waiter */
    struct map receipts;
    struct receipt *oldest_receipt, *newest_receipt;
    seconds skipped; /* in all, by core_skip_time() */
    struct map tokens, submit_keys;
    struct map overrides;          /* partition name to struct override */
    struct configured *configured; /* the partitions before any of those, or NULL */
    VEC(struct kept_reservation *) reservations;
    struct hooks *hooks;
    struct pods *pods;
    struct heap timers;
    struct {
        bool are_outdated; /* the hosts' records say more than the cluster's nodes */
        seconds quiet_until;
        struct timer timer;
    } labels;
    struct {
        const Controllers *known;
        struct arena arena;
        bool is_current; /* and not just restored: this core leads a cluster with standbys */
    } controllers;
    struct map suspensions; /* by job: see suspend.h */
    struct map past_starts; /* see past_starts.h */
    struct map traffic;     /* by domain: see uplinks.h */

    struct lesson *lessons; /* a ring of CORE_LESSONS */
    size_t lesson_count;
    Statistics statistics;
    uint64_t requests[64], passes_timed; /* the first by kind */
    seconds sched_since;

    struct outbox *outbox;
    struct list changed_jobs, changed_steps, changed_hosts;
    struct arena scratch; /* until the end of the event */
};

enum role {
    /* Root or the controller's user, as told by a host that is not in AdminHosts. It may ask
     * questions, and act on its own jobs that run on that host. */
    ROLE_UNVOUCHED,
    ROLE_USER,
    ROLE_OPERATOR,
    ROLE_ADMIN,
};

/* A request being served. A handler fills `reply`, or returns -1 having changed nothing. */
struct call {
    const struct origin *origin;
    const Request *request;
    enum role role;
    Reply *reply;
    struct warnings warnings;
    FilterQuestion *question; /* being made: see filter.h */
    bool deferred;            /* the reply comes later */
};

static inline const struct settings *settings_of(const struct core *core)
{
    return &core->cluster->settings;
}

/* Sets, moves, or with FOREVER stops the timer. */
void timer_set(struct core *core, struct timer *timer, seconds due);
/* Does nothing to one that is stopped. */
void timer_postpone(struct core *core, struct timer *timer, seconds delay);
/* Ends an event: does the work that it put off, and empties the scratch arena. */
void core_settle(struct core *core);
