/* The controller's mind: the life cycle of jobs, steps and nodes.
 *
 * It does no I/O, reads no clock and holds no globals. Its caller feeds it events, and collects an
 * outbox: the changes to store, and the effects to carry out once those are durable. If they cannot
 * be stored there is no undo: destroy the core, and restore a new one. */
#pragma once

#include "config/config.h"
#include "model/change.pb-c.h"
#include "model/job.h"
#include "model/message.h"
#include "wire/agent.pb-c.h"
#include "wire/filter.pb-c.h"

struct core;

/* The caller's number for one connection, of a client or of an agent. Never 0, and never reused. */
typedef uint64_t peer_id;

struct core_options {
    uid_t controller_uid; /* an administrator, like root */
    bool trust_every_host, emulated;
    bool runs_hooks;      /* the site's programs; triggers run in any case */
    const char *own_host; /* whose agent runs the controller's hooks. Optional, like the next */
    const char *conf;     /* the path of slurm.conf, for hooks */
    uint64_t incarnation, epoch;
    /* The key that opens a step on a node. Optional. */
    ProtobufCBinaryData (*step_key)(void *context, const char *node, const StepKey *step,
                                    struct arena *arena);
    void *context;
};

/* Takes the cluster. */
NEVER_NULL struct core *core_create(struct cluster *cluster, const struct core_options *options,
                                    seconds now);
void core_destroy(struct core *core);
/* Destroys all but the cluster, and hands that back with the partitions of its files. */
NEVER_NULL struct cluster *core_dismantle(struct core *core);
const struct cluster *core_cluster(const struct core *core);

/* ---- Starting up ---- */

/* Give the stored state in any number of batches: counters and entries first, then jobs by
 * ascending id, then the steps that run. Nothing of a batch is borrowed. */
void core_restore(struct core *core, const Batch *batch);
/* A job, or a task of that array, ended badly and is now only history. */
void core_restore_failure(struct core *core, job_id id);
/* The attempts that ended last, oldest first, for the scheduler to learn from. It keeps this many.
 */
#define CORE_LESSONS 4096
void core_restore_run(struct core *core, const JobRecord *record);
void core_restore_done(struct core *core);
/* What could not be read of all that, or NULL. Such a core must only be destroyed. */
const char *core_damage(const struct core *core);

/* From now on, answer questions and refuse changes with this cause. */
void core_freeze(struct core *core, const char *cause);

/* ---- Events ---- */

/* The time of the events that follow. */
void core_set_time(struct core *core, seconds now);

/* Nobody was listening for this long, or the clock was set: it does not count as anyone's silence.
 */
void core_skip_time(struct core *core, seconds gap);

struct origin {
    peer_id client;
    const Caller *caller;
    const char *host; /* whose agent vouches for the caller; NULL on the controller's own socket */
};

/* Each request gets one final reply, at once or later. A client has one request at a time.
 * Each secret of a token in it must have been replaced by its SHA-256. */
void core_request(struct core *core, const struct origin *origin, const Request *request);
/* Answers EFFECT_FILTER, with the origin and the request of its question. */
void core_filtered(struct core *core, const struct origin *origin, const Request *request,
                   const FilterAnswer *answer);
/* `hung_up` if the client itself is known to be gone, and not just the way to it. */
void core_client_left(struct core *core, peer_id client, bool hung_up);

/* A host that is no node is welcomed as a login host, and its other reports are ignored. */
void core_hello(struct core *core, peer_id link, const char *host, const char *address,
                const Hello *hello);
void core_heartbeat(struct core *core, const char *host, const NodeStatus *status);
void core_sample(struct core *core, const char *host, const Sample *sample);
void core_step_ended(struct core *core, const char *host, const StepResult *result);
void core_gpu_failed(struct core *core, const char *name, const GpuFault *fault);
void core_link_lost(struct core *core, peer_id link, const char *host);

/* How the controllers are, in a cluster with standbys. The first call is the first event, and
 * always makes a batch. One that is left out is down. */
void core_note_controllers(struct core *core, const Controllers *controllers);
#define CONTROLLERS_FAMILY "controllers" /* of the one entry that stores it, which has no name */

typedef VEC(Caller) caller_vec;

/* Appends each user who has a token, with only the uid set, in ascending order. */
void core_token_holders(const struct core *core, caller_vec *users);
/* The same users, as the name service has them now. One that it does not know has no groups. */
void core_review_tokens(struct core *core, const caller_vec *users);

/* Answers EFFECT_READ_CONFIG with what config_load() gave, and takes the cluster. Returns whether
 * it is now in force. `client` may be 0. */
bool core_reconfigure(struct core *core, peer_id client, struct cluster *cluster,
                      const struct findings *findings);

/* Jobs that ended by this time have left memory, and only those may be purged. */
seconds core_history_until(const struct core *core);
/* Puts this in the next batch. False if that has a purge already. */
bool core_purge(struct core *core, const Purge *purge);

/* Fires timers and starts jobs, for about `budget` microseconds. True if there is more to do. */
bool core_work(struct core *core, int budget);
/* How long that took, for sdiag. */
void core_note_work(struct core *core, uint64_t microseconds);
/* When core_work() is next needed if no event comes, or FOREVER. */
seconds core_wakeup(const struct core *core);

/* ---- Results ---- */

enum effect_kind {
    EFFECT_REPLY,        /* `message` is a Reply */
    EFFECT_ORDER,        /* an Order */
    EFFECT_READ_HISTORY, /* a ListHistory, for the store to answer */
    EFFECT_READ_CONFIG,  /* none: see core_reconfigure() */
    EFFECT_FILTER,       /* a FilterQuestion: see core_filtered() */
    EFFECT_DROP_LINK,    /* none: close it, so that the agent dials again and says Hello */
    EFFECT_FOLLOW,       /* a Follow, for the feed of stored changes to answer */
    EFFECT_HAND_OVER,    /* the ControllerInfo of the standby that is to lead */
    EFFECT_READ_LOG,     /* a LogOrder, whose path and node the store knows */
    EFFECT_READ_BACKUP,  /* a ReadBackup, for the store to answer */
};

/* Of the entries that hold tokens. A batch that deletes one ends its use. */
#define TOKEN_FAMILY "token"

struct effect {
    enum effect_kind kind;
    peer_id peer;
    ProtobufCBinaryData message; /* packed */
    uint64_t payload;            /* if not 0, the stored payload to put in the message */
};

/* It borrows nothing from the core, and may be handed to another thread. */
struct outbox {
    struct arena arena;
    Batch *batch; /* NULL if nothing changed */
    VEC(struct effect) effects;
    string_vec log; /* what an administrator would want to know */
};

/* Everything since the last call, or NULL if there is nothing. */
struct outbox *core_collect(struct core *core);
void outbox_destroy(struct outbox *outbox);
