/* berthd around its core, as in src/controller/: one commit at a time, effects only after it, and
 * a frozen core loaded afresh when one fails. */
#pragma once

#include "network.h"

enum {
    INCARNATION = 7
};

/* What went into one outbox, which a batch does not tell. */
struct causes {
    uint64_t requests; /* a bit for each Request__BodyCase */
    uint32_t turns;    /* of the loop */
    bool reconfigured;
};

struct controller {
    struct core *core;              /* NULL while it is down */
    VEC(struct connection *) peers; /* by id - 1; it never reuses one */
    struct alarm wakeup, commit_done, probe, restart;
    struct outbox *committing;
    struct causes pending, in_commit;
    bool is_frozen;
    millis disk_full_until;
    seconds skew, last_awake, expected_by;
    seconds latest_time; /* that its clock has shown: what was due then stays due */
};

void controller_open(struct world *world);
void controller_close(struct world *world);

/* NULL while it is down. The caller fills in the far end. */
struct connection *controller_accept(struct world *world);

/* A commit that is under way may or may not have reached the disk. */
void controller_crash(struct world *world, millis down_for);
void controller_set_clock(struct world *world, seconds jump);
seconds controller_clock(const struct world *world);
/* Whether it is up, and has stored all that it knows. */
bool controller_is_settled(const struct world *world);
