/* Which jobs a listing asks for. */
#pragma once

#include "web/exchange.h"
#include "web/mirror.h"

/* A state's number, with one more for COMPLETING. */
enum {
    STATE_COMPLETING = JOB_STATE__REQUEUED + 1,
    STATE_COUNT,
};

unsigned state_number(const struct summary *job);
const char *state_name(unsigned number);

/* Strings are the exchange's, and NULL if they were not given. */
struct selection {
    uint32_t states; /* a bit for each */
    const char *users, *accounts, *node;
    char **partitions, **words; /* each ends with NULL */
    uint64_t limit;
};

int selection_read(struct selection *selection, struct exchange *exchange, struct error *err);
bool selection_has_state(const struct selection *selection, const struct summary *job);
/* By everything but its state. */
bool selection_has(const struct selection *selection, const struct summary *job);
