/* berth-agent: the shell around the ledger. One libuv loop owns everything here. */
#pragma once

#include "agent/claim.h"
#include "agent/discovery.h"
#include "agent/gpus.h"
#include "agent/host.h"
#include "agent/nursery.h"
#include "agent/premises.h"
#include "agent/sampling/sampler.h"
#include "agent/ways.h"
#include "base/list.h"
#include "ledger/ledger.h"
#include "net/channel.h"
#include "wire/stream.pb-c.h"

enum {
    CONTROLLER_PORT = 6817,
    AGENT_PORT = 6818,
};

/* The connection to the controller. */
struct uplink {
    const char *addresses, *address_file; /* one of the two */
    struct ways ways;
    struct channel *channel;
    bool complained;
    uv_timer_t heartbeat;
    uint64_t connections; /* so far */
    unsigned unanswered;  /* heartbeats */
};

struct agent {
    uv_loop_t *loop;
    char *identity, *name;
    struct key key;
    char *run_dir, *bin_dir;
    struct spool spool;
    struct premises premises;
    struct host host;
    struct discovery discovery;
    struct gpus gpus;
    struct ledger ledger;
    struct arena scratch; /* lasts for one event */

    const Welcome *welcome; /* the last that was accepted */
    struct arena welcome_arena;

    struct uplink uplink;
    struct listener *client_listener, *step_listener, *peer_listener, *shepherd_listener,
        *guest_listener;

    struct map clients; /* relay.c, by number */
    uint64_t last_client;
    struct map shepherds; /* shepherds.c, by step */
    struct nursery nursery;
    uv_timer_t patrol;
    struct sampler sampler;
    unsigned log_readers;
    struct map attachments; /* tunnel.c, by step */
    struct list guests;     /* tunnel.c: those that wait for their shepherds */
};

/* Ends the handling of an event: carries out the ledger's effects, and frees `scratch`. */
void agent_settle(struct agent *agent);

/* Splits HOST, HOST:PORT, an IPv6 address or [ADDRESS]:PORT. `port` holds the default. */
int address_parse(const char *text, struct arena *arena, const char **host, uint16_t *port,
                  struct error *err);

/* uplink.c */
void uplink_start(struct agent *agent);
/* Dials again, to send a new Hello. */
void uplink_renew(struct agent *agent, const char *why);
void uplink_send(struct agent *agent, const Report *report);
/* For ways.c. `order` is NULL if it was malformed. */
void uplink_greet(struct agent *agent, struct channel *channel);
void uplink_obey(struct agent *agent, const Order *order);
void uplink_lose(struct agent *agent, const char *why);
/* Logs one failure of each outage. */
void uplink_complain(struct agent *agent, const char *why);

/* relay.c: local clients' requests. */
int relay_listen(struct agent *agent, struct error *err);
void relay_reply(struct agent *agent, const RelayedReply *reply);
/* Closes the clients that the controller knew of, so that they ask again. */
void relay_reset(struct agent *agent);

/* shepherds.c */
/* Takes over what an earlier agent left in the spool, and listens for its shepherds. */
int shepherds_recover(struct agent *agent, struct error *err);
void shepherds_start(struct agent *agent, const Order *order);
/* The link to the step's shepherd, or NULL. */
struct channel *shepherds_link(const struct agent *agent, struct step_id id);

/* tunnel.c: step streams. */
int tunnel_listen(struct agent *agent, const char *address, uint16_t port, struct error *err);
void tunnel_shepherd_linked(struct agent *agent, struct step_id id);
void tunnel_from_shepherd(struct agent *agent, struct step_id id, const void *data, size_t length);
/* `result` is NULL if the step goes on. */
void tunnel_shepherd_left(struct agent *agent, struct step_id id, const StepResult *result);

/* stop.c: `berth-agent --stop-jobs`. */
int spool_stop_jobs(const char *directory, struct error *err);
