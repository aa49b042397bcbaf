/* What the files of standby/ share. */
#pragma once

#include <stdatomic.h>

#include "controller/standby/standby.h"
#include "etcd/election.h"
#include "etcd/lease.h"
#include "etcd/log.h"

struct sighting {
    char *name;
    int64_t up_ms;
};

/* What the keeper's thread remembers from one round to the next. */
struct keeper {
    struct etcd *etcd;
    const char *name;
    size_t rank, hosts; /* among the SlurmctldHosts, and how many those are */
    seconds timeout;

    ControllerInfo__State state; /* DOWN until it is known */
    uint64_t applied;
    struct error trouble;
    ControllerInfo told; /* to etcd, at that time and under that lease */
    int64_t told_ms, told_lease;
    int64_t vacant_since_ms; /* 0 while another leads */

    VEC(struct sighting) sightings;
    bool knows_trimmed;
    uint64_t trimmed;
    int64_t trimmed_ms, compacted_ms, warned_ms, next_compaction, last_compaction;
};

/* One look at etcd, and what follows from it. Only one is under way at a time. */
struct round {
    struct task task;
    struct standby *standby;
    int64_t lease;
    int64_t term; /* that this controller leads in, or 0 */
    const char *heir;
    bool may_stand;

    struct election election;
    int64_t won; /* a term */
    bool has_more;
    struct error err, trouble; /* of etcd, and of this controller */
    ControllerInfo__State state;
    struct arena arena;
};

/* The link from a standby to the leader. */
struct relay {
    struct channel *channel;
    int64_t term;
    bool is_open;
};

/* The copy of the leader's database that is on its way. */
struct fetch {
    bool is_asked, is_writing;
    uint64_t offset;
    int64_t not_before_ms;
    struct error failure; /* while it has one, the log is not kept for this controller */
};

struct standby {
    struct controller *controller;
    char *name;
    struct lease *lease;
    struct worker worker; /* the keeper's. It has the store while this controller stands by */
    struct keeper keeper;
    uv_timer_t tick;
    bool in_round;

    atomic_bool leads;
    struct log_writer writer; /* the commit thread's */
    int64_t term, term_lease, not_before_ms, deaf_rounds;
    uint64_t commits_seen;
    char *heir; /* until the term has been resigned */
    char *excuse;

    struct relay relay;
    int64_t complained_in; /* the term whose leader was last said to be out of reach */
    struct fetch fetch;
};

/* ---- round.c ---- */

void round_work(struct task *task);

/* ---- replica.c ---- */

enum standing {
    STANDING_CURRENT,   /* it was level with the head already */
    STANDING_CAUGHT_UP, /* it now has all up to the head, and perhaps more */
    STANDING_BEHIND,
    STANDING_NEEDS_COPY,
};

/* Applies some of what the log has and the database has not. ERR_UNREACHABLE is etcd's failure,
 * and any other is this controller's. */
int replica_follow(struct store *store, struct etcd *etcd, const LogHead *head,
                   enum standing *standing, struct error *err);

/* ---- begin.c ---- */

/* For when etcd has no log, or one that no leader has written to. Begins one from this database
 * if that is right, and otherwise does and fails as replica_follow(). */
int begin_log(const struct keeper *keeper, const struct election *election, struct store *store,
              enum standing *standing, struct error *err);

/* ---- trim.c ---- */

/* The leader's housekeeping in etcd. Most calls do nothing. */
int trim_log(struct keeper *keeper, const struct election *election, struct error *err);
void trim_forget(struct keeper *keeper);

/* ---- relay.c ---- */

/* Keeps a link to this leader; with NULL, to none. */
void relay_follow(struct standby *standby, const char *leader, int64_t term);
bool relay_send(const struct standby *standby, const Report *report);

/* ---- fetch.c ---- */

/* Asks for a copy, unless one is on its way. */
void fetch_start(struct standby *standby);
void fetch_take(struct standby *standby, const DatabasePart *part);
/* The link has gone; for this reason, if it failed. */
void fetch_abandon(struct standby *standby, const char *why);
