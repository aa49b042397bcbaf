/* A node: an agent around its ledger, as in src/agent/, with its spool and its shepherds. */
#pragma once

#include "ledger/ledger.h"
#include "network.h"
#include "site.h"

/* A step's claim in the spool and, until it has a result, its shepherd and processes. */
struct shepherd {
    struct host *host;
    struct step_id id;
    const Launch *launch;
    const StepResult *result;
    struct alarm end, link, srun;
    bool is_linked, is_suspended, is_doomed;
    /* What is left of its work and of its time limit, as of `reckoned_at`. */
    millis work, allowance, reckoned_at;
    struct client *client; /* the srun that its script waits for */
};

struct host {
    const char *name;
    uint32_t boots;
    seconds skew;
    millis cut_off_until;
    bool is_broken; /* it can start no shepherd */

    VEC(struct shepherd *) spool;
    uint64_t incarnation, epoch; /* as the spool has them */

    bool has_agent;
    struct ledger ledger;
    struct connection *link;
    struct alarm start, redial, heartbeat;
    millis heartbeat_interval, redial_pause;
    uint32_t unanswered;
};

void hosts_open(struct world *world);
void hosts_close(struct world *world);
seconds host_clock(const struct world *world, const struct host *host);

void agent_crash(struct world *world, struct host *host, millis down_for);
/* Carries out the ledger's effects. */
void agent_settle(struct world *world, struct host *host);
/* Tells the controller, if there is a way to. */
void agent_report_gpu(struct world *world, struct host *host, uint32_t number);
void host_reboot(struct world *world, struct host *host, millis down_for);

void shepherd_start(struct world *world, struct host *host, const Order *order);
void shepherd_obey(struct world *world, struct shepherd *shepherd, const ShepherdOrder *order);
/* Has it dial its agent. */
void shepherd_link(struct world *world, struct shepherd *shepherd);
/* Does nothing to one that has ended. */
void shepherd_end(struct world *world, struct shepherd *shepherd, StepResult__Cause cause);
/* NULL if the spool has no such claim. */
struct shepherd *shepherd_find(const struct host *host, struct step_id id);
