/* The database, in memory. It keeps and loads the same rows as src/store/ does. */
#pragma once

#include "core/core.h"
#include "site.h"

typedef VEC(const JobRecord *) record_vec;

struct store {
    Batch header;                  /* counters, sequence and epoch */
    record_vec jobs;               /* by id: the row of the last attempt, or NULL */
    record_vec ended;              /* every attempt that has, in that order */
    VEC(const StepRecord *) steps; /* that run */
    const NodeRecord *nodes[NODES];
    VEC(const Receipt *) receipts;
    seconds receipts_expired_until;
    VEC(const Entry *) entries;
    VEC(const Payload *) payloads; /* by id, or NULL */
};

void store_open(struct world *world);
void store_close(struct world *world);
/* Takes the rows of a batch that lasts as long as the run. */
void store_put(struct world *world, const Batch *batch);
/* The rest of its commit, after the payloads of launches have been read. */
void store_release_payloads(struct world *world, const Batch *batch);
void store_load(struct world *world, struct core *core);

/* Each is NULL if there is no such row. */
const JobRecord *store_job(const struct world *world, job_id id);
const StepRecord *store_step(const struct world *world, const StepKey *key);
const Payload *store_payload(const struct world *world, uint64_t id);
const Entry *store_entry(const struct world *world, const char *family, const char *name);
