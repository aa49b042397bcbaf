/* The durable state and the history, in one SQLite database. A store belongs to one thread. */
#pragma once

#include "base/error.h"
#include "model/change.pb-c.h"
#include "model/job.h"
#include "model/message.h"
#include "wire/request.pb-c.h"

struct store;

/* Creates the database if there is none, and brings an older format up to date. One that is
 * damaged, newer or not Berth's is refused, and left as it is. */
struct store *store_open(const char *path, struct error *err);
/* For history, beside the one store that writes. */
struct store *store_open_reader(const char *path, struct error *err);
void store_close(struct store *store);

/* A random number, chosen when the database was created. */
uint64_t store_incarnation(const struct store *store);

/* Stores all of the batch durably, or none of it. `batch` may be NULL. Also fills each payload of
 * `wanted` by its id, from the arena, even one that this batch releases. */
int store_commit(struct store *store, const Batch *batch, Payload *const *wanted, size_t count,
                 struct arena *arena, struct error *err);
/* After a failed commit: whether there is room to write again. */
int store_probe(struct store *store, struct error *err);

struct store_visitor {
    void (*batch)(void *context, const Batch *batch);
    void (*failure)(void *context, job_id id);
    void (*past_run)(void *context, const JobRecord *record);
    size_t past_runs; /* how many of the latest to give, oldest first */
    void *context;
};

/* Gives all that is not yet history, in the order that core_restore() asks for. */
int store_load(struct store *store, const struct store_visitor *visitor, struct error *err);

/* Fills `jobs`, `steps` and `next_page` of the reply. */
int store_read_history(struct store *store, const ListHistory *list, struct arena *arena,
                       Reply *reply, struct error *err);
