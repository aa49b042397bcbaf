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

/* Call this before loading. If the database is a backup, or older than the marks that are from now
 * on kept in each of `directories`, it gets a new incarnation, skips job ids, and is flagged for
 * the core to hold its jobs. An older one that follows a log is merely behind. */
int store_resume(struct store *store, const char *const *directories, size_t count,
                 struct error *err);
/* Writes a consistent copy of the database to `path`, on any thread, and does not sync it.
 * store_resume() will know one that `is_backup` for what it is. */
int store_copy(const char *database, const char *path, bool is_backup, struct error *err);
/* Says that the database at `path` is damaged, and what to do. */
void store_name_damage(const char *path, const char *how, struct error *err);

/* A random number, chosen when the database was created or restored. */
uint64_t store_incarnation(const struct store *store);

/* Stores all of the batch durably, or none of it. `batch` may be NULL. Also fills each payload of
 * `wanted` by its id, from the arena, even one that this batch releases. */
int store_commit(struct store *store, const Batch *batch, Payload *const *wanted, size_t count,
                 struct arena *arena, struct error *err);
/* Stores one or more batches that another controller made, at one commit. */
int store_replay(struct store *store, const Batch *const *batches, size_t count, struct error *err);
/* After a failed commit: whether there is room to write again. */
int store_probe(struct store *store, struct error *err);

struct store_position {
    uint64_t log;             /* in etcd, that the database follows; or 0 */
    uint64_t sequence, epoch; /* of its last batch */
};

int store_position(struct store *store, struct store_position *position, struct error *err);
int store_set_log(struct store *store, uint64_t log, struct error *err);
/* Leaves the log, and has store_resume() take the database for a backup. */
int store_leave_as_backup(struct store *store, struct error *err);
/* Takes on all that the database at `path` holds, at one commit. Readers may stay open. */
int store_replace(struct store *store, const char *path, struct error *err);

struct store_visitor {
    void (*batch)(void *context, const Batch *batch);
    void (*failure)(void *context, job_id id);
    void (*past_run)(void *context, const JobRecord *record);
    size_t past_runs; /* how many of the latest to give, oldest first */
    void *context;
};

/* Gives all that is not yet history, in the order that core_restore() asks for. The visitor is
 * called on this thread, and must not use the store. */
int store_load(struct store *store, const struct store_visitor *visitor, struct error *err);

/* The value of one entry, which is empty if there is none. */
int store_read_entry(struct store *store, const char *family, const char *name, struct arena *arena,
                     ProtobufCBinaryData *value, struct error *err);

/* Fills `jobs`, `steps` and `next_page` of the reply. */
int store_read_history(struct store *store, const ListHistory *list, struct arena *arena,
                       Reply *reply, struct error *err);

enum {
    PURGE_MOST_ROWS = 500
};

/* Adds the next few attempts that ended by `jobs_until`, after their steps and the steps of those
 * that ended by `steps_until`. Fewer than PURGE_MOST_ROWS in all are the last. */
int store_find_expired(struct store *store, seconds jobs_until, seconds steps_until,
                       struct arena *arena, Purge *purge, struct error *err);
