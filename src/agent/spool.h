/* The spool: what a node must remember when its agent dies. claim.h has the steps. */
#pragma once

#include "base/error.h"
#include "ledger/step_id.h"

struct spool {
    char *directory; /* absolute */
    int claims_fd;
    uint64_t id; /* random, so that a new spool is not taken for the old */
    uint64_t incarnation, epoch;
    uint16_t port; /* where the agent last listened for other agents */
};

/* Creates the spool if need be, and locks it for the life of this process. */
int spool_own(struct spool *spool, const char *directory, struct error *err);
/* Opens only the claims of a spool, which an agent may own. ERR_NOT_FOUND if there is none. */
int spool_visit(struct spool *spool, const char *directory, struct error *err);
bool spool_has_agent(const struct spool *spool);
void spool_close(struct spool *spool);

/* Durably notes whose steps these are. */
int spool_set_controller(struct spool *spool, uint64_t incarnation, uint64_t epoch,
                         struct error *err);
int spool_set_port(struct spool *spool, uint16_t port, struct error *err);

typedef VEC(struct step_id) step_id_vec;
int spool_list(const struct spool *spool, step_id_vec *steps, struct error *err);
