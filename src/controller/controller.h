/* berthd: the shell around core/. One loop owns the core and every connection. One thread commits,
 * another reads history and configuration, and a third waits for the site's filter, if it has one.
 */
#pragma once

#include "controller/worker.h"
#include "core/core.h"
#include "net/channel.h"
#include "store/store.h"
#include "wire/filter_process.h"

enum {
    FIRST_EPOCH = 1 /* of a cluster that has never had a second leader */
};

struct controller_options {
    const char *conf, *key_file, *state_dir, *run_dir, *listen, *name;
    bool personal, emulate, hooks, detach, force;
};

/* A connection that the core knows by number: a client on the controller's own socket, an agent's
 * link, or a client that such a link relays. */
struct peer {
    struct controller *controller;
    peer_id id;
    struct channel *channel; /* NULL for a relayed client */
    unsigned unanswered;     /* requests */
    bool dropped;            /* by the controller, which says nothing of the client's own wish */
    bool follows;            /* it waits for the feed */
    peer_id log_reader;      /* the link that it waits for, or 0 */
    bool is_passed_on;       /* by this standby, to the leader */
    struct copy *copy;       /* of the database, that it reads */

    char *host;         /* of a link */
    bool is_node;       /* as of its Hello */
    bool is_standby;    /* and no agent */
    bool was_heard;     /* since links_are_silent() last looked */
    struct map relayed; /* its clients, by their numbers there */

    struct peer *link; /* of a relayed client */
    uint64_t number;
};

struct host_key {
    struct key key;
    char name[];
};

struct filter {
    bool started, busy;
    struct worker worker;
    struct filter_process process; /* the worker's */
    struct list waiting;
    uint32_t last_uid;
};

struct feed {
    uint64_t id;                      /* 0 while nobody follows */
    uint64_t dropped;                 /* how many changes came before these: */
    VEC(ProtobufCBinaryData) changes; /* packed */
    size_t bytes;
    VEC(peer_id) waiting;
    int64_t asked_ms;
};

struct controller {
    struct controller_options options;
    uv_loop_t *loop;
    struct core *core;
    struct store *store;  /* the committer's, while it is busy */
    struct store *reader; /* the other thread's */
    char *database;
    struct standby *standby; /* NULL on the embedded store */
    bool leads;              /* always, on the embedded store */
    uint64_t epoch, commits;
    struct key master;
    struct map host_keys; /* of those that have connected, by name */

    struct listener *local, *remote;
    struct map peers;
    peer_id last_peer;

    struct worker committer, background;
    struct filter filter;
    struct feed feed;
    bool committing, consulting, backs_up, storage_failed, stopping;
    seconds last_awake, alarm; /* when the loop last ran, and by when it should again */
    uv_prepare_t pump;
    uv_idle_t busy;
    uv_timer_t wakeup, probe, directory, purge;
};

/* The core, set to the present time. Every event goes through this. */
struct core *controller_core(struct controller *controller);

/* ---- state.c ---- */

/* Makes the core from the store and this cluster, which it takes. */
int state_load(struct controller *controller, struct cluster *cluster, struct error *err);
/* Drops every connection and the core, and hands back its cluster. */
NEVER_NULL struct cluster *state_unload(struct controller *controller);
/* Makes an empty core that does nothing. Takes the cluster. */
void state_stand_by(struct controller *controller, struct cluster *cluster);
const char *state_own_host(const struct controller *controller);
/* Reads the site's files, and logs what is wrong with them. */
struct cluster *state_read_config(const struct controller *controller);
/* Goes back to what is stored, and takes no changes until the store can be written again. */
void state_recover(struct controller *controller, const struct error *cause);

/* ---- pump.c ---- */

void pump_start(struct controller *controller);
void pump_stop(struct controller *controller);

/* ---- peers.c ---- */

NEVER_NULL struct peer *peer_add(struct controller *controller, struct channel *channel);
struct peer *peer_find(const struct controller *controller, peer_id id);
void peer_remove(struct peer *peer);
/* A packed Reply or Order. Does nothing if the peer has gone. */
void peer_send(struct controller *controller, peer_id id, const void *data, size_t length);
void peer_refuse(struct controller *controller, peer_id id, const struct error *err);
void peer_drop(struct peer *peer);
void peers_drop_all(struct controller *controller);

/* ---- clients.c and links.c ---- */

int clients_listen(struct controller *controller, struct error *err);
void client_request(struct peer *client, const Caller *caller, const uint8_t *data, size_t length);
int links_listen(struct controller *controller, struct error *err);
/* Drops those of hosts that have become nodes, or whose keys have been revoked. */
void links_review(struct controller *controller);
/* Whether nodes are linked, beyond the controllers' hosts, and none has spoken since last time. */
bool links_are_silent(struct controller *controller);
ProtobufCBinaryData links_step_key(void *controller, const char *node, const StepKey *step,
                                   struct arena *arena);

/* ---- reads.c ---- */

/* For the background thread alone. */
struct store *reads_store(struct controller *controller, struct error *err);
void reads_history(struct controller *controller, peer_id client, ProtobufCBinaryData request);
/* `client` is 0 for SIGHUP. */
void reads_config(struct controller *controller, peer_id client);

/* ---- copies.c ---- */

void copy_serve_backup(struct controller *controller, peer_id client, ProtobufCBinaryData request);
void copy_serve_standby(struct peer *link, uint64_t offset);
/* Its reader is going. */
void copy_forget(struct peer *reader);
/* To free(). With 0, of the copy that a standby receives. */
NEVER_NULL char *copy_path(const char *database, peer_id reader);
/* Removes the copies that a crash left behind. */
void copies_sweep(const char *database);

/* ---- purge.c ---- */

/* Looks for history that is past its age, and from then on every minute. */
void purge_soon(struct controller *controller);

/* ---- directory.c ---- */

/* Soon tells the core what has become of the users who have tokens. */
void directory_consult(struct controller *controller);

/* ---- feed.c ---- */

void feed_publish(struct controller *controller, const Batch *batch);
void feed_follow(struct controller *controller, peer_id client, ProtobufCBinaryData request);
void feed_end(struct feed *feed);

/* ---- logs.c ---- */

void logs_read(struct controller *controller, ProtobufCBinaryData order);
void logs_relay(const struct peer *link, const RelayedReply *reply);

/* ---- filter.c ---- */

void filter_add(struct controller *controller, peer_id client, ProtobufCBinaryData question);
void filter_stop(struct filter *filter);
