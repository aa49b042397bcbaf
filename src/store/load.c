/* Reading the live state at start-up. */
#include <pthread.h>

#include "store/sql.h"

enum {
    PARCEL_BYTES = 1 << 20 /* of packed records */
};

struct loader {
    struct store *store;
    const struct store_visitor *visitor;
    struct arena arena;
};

static void hand_over(struct loader *loader, const Batch *batch)
{
    loader->visitor->batch(loader->visitor->context, batch);
    arena_reset(&loader->arena);
}

/* Hands over each row of the query as a batch of one `field`. */
#define LOAD(loader, field, name, ...)                                                             \
    for (sqlite3_stmt *row = sql_query((loader)->store, __VA_ARGS__);                              \
         sql_next((loader)->store, row);) {                                                        \
        MESSAGE_TYPE(name)                                                                         \
        item = sql_message((loader)->store, row, &(loader)->arena, &name##__descriptor);           \
        Batch batch = BATCH__INIT;                                                                 \
        batch.field = &item;                                                                       \
        batch.n_##field = item != NULL;                                                            \
        hand_over(loader, &batch);                                                                 \
    }

/* Returns the time up to which jobs are history. */
static seconds load_counters(struct loader *loader)
{
    struct store *store = loader->store;
    seconds retired_until = 0;
    sqlite3_stmt *row = sql_query(store, "SELECT value FROM meta WHERE name = 'batch'");
    while (sql_next(store, row)) {
        const Batch *header = sql_message(store, row, &loader->arena, &batch__descriptor);
        if (header && header->counters) {
            retired_until = header->counters->jobs_retired_until;
            hand_over(loader, header);
        }
    }
    return retired_until;
}

static void load_failures(struct loader *loader, seconds retired_until)
{
    sqlite3_stmt *row = sql_query(loader->store,
                                  "SELECT failed, key >> 31 FROM jobs INDEXED BY jobs_failed "
                                  "WHERE failed IS NOT NULL AND end_time <= ?",
                                  INTEGER(retired_until));
    /* A task of an array answers to the array's id and to its own. */
    while (sql_next(loader->store, row))
        for (int column = 0; column < 2; column++)
            loader->visitor->failure(loader->visitor->context,
                                     (job_id)sqlite3_column_int64(row, column));
}

/* The next few thousand rows of a query for jobs. */
struct parcel {
    struct store *store;
    sqlite3_stmt *rows;
    struct arena arena;
    VEC(JobRecord *) jobs;
    bool is_last;
};

static void *fill_parcel(void *context)
{
    struct parcel *parcel = context;
    arena_reset(&parcel->arena);
    parcel->jobs.count = 0;
    for (size_t bytes = 0; bytes < PARCEL_BYTES;) {
        if ((parcel->is_last = !sql_next(parcel->store, parcel->rows)))
            break;
        JobRecord *job =
            sql_message(parcel->store, parcel->rows, &parcel->arena, &job_record__descriptor);
        if (job)
            vec_push(&parcel->jobs, job);
        bytes += (size_t)sqlite3_column_bytes(parcel->rows, 0);
    }
    return NULL;
}

static void free_parcel(struct parcel *parcel)
{
    arena_free(&parcel->arena);
    vec_free(&parcel->jobs);
}

/* Reading a long queue takes about as long as restoring it, so a thread stays one parcel ahead of
 * the visitor. The store is that thread's for as long as it lives. */
static void load_jobs(struct loader *loader, seconds retired_until)
{
    sqlite3_stmt *rows =
        sql_query(loader->store,
                  "SELECT record FROM jobs WHERE NOT superseded "
                  "AND key IN (SELECT key FROM jobs WHERE end_time > ?) ORDER BY key",
                  INTEGER(retired_until));
    struct parcel parcels[2] = {{.store = loader->store, .rows = rows},
                                {.store = loader->store, .rows = rows}};
    fill_parcel(&parcels[0]);
    for (size_t turn = 0;; turn++) {
        struct parcel *current = &parcels[turn % 2], *next = &parcels[(turn + 1) % 2];
        pthread_t reader;
        bool reads_ahead = !current->is_last && !pthread_create(&reader, NULL, fill_parcel, next);
        Batch batch = BATCH__INIT;
        batch.jobs = current->jobs.at;
        batch.n_jobs = current->jobs.count;
        hand_over(loader, &batch);
        if (current->is_last)
            break;
        if (reads_ahead)
            pthread_join(reader, NULL);
        else
            fill_parcel(next);
    }
    free_parcel(&parcels[0]);
    free_parcel(&parcels[1]);
}

static void load_past_runs(struct loader *loader)
{
    const struct store_visitor *visitor = loader->visitor;
    sqlite3_stmt *row = sql_query(loader->store,
                                  "SELECT record FROM (SELECT key, end_time, record FROM jobs "
                                  "WHERE end_time < ? ORDER BY end_time DESC LIMIT ?) "
                                  "ORDER BY end_time, key",
                                  INTEGER(FOREVER), INTEGER(visitor->past_runs));
    while (sql_next(loader->store, row)) {
        const JobRecord *job =
            sql_message(loader->store, row, &loader->arena, &job_record__descriptor);
        if (job)
            visitor->past_run(visitor->context, job);
        arena_reset(&loader->arena);
    }
}

int store_load(struct store *store, const struct store_visitor *visitor, struct error *err)
{
    struct loader loader = {store, visitor, {0}};
    sql_run(store, "BEGIN");
    seconds retired_until = load_counters(&loader);
    load_failures(&loader, retired_until);
    LOAD(&loader, entries, entry, "SELECT record FROM entries")
    LOAD(&loader, nodes, node_record, "SELECT record FROM nodes")
    LOAD(&loader, receipts, receipt, "SELECT record FROM receipts ORDER BY id")
    load_jobs(&loader, retired_until);
    LOAD(&loader, steps, step_record, "SELECT record FROM steps WHERE running ORDER BY job, step")
    load_past_runs(&loader);
    arena_free(&loader.arena);
    return sql_check(store, err);
}

int store_read_entry(struct store *store, const char *family, const char *name, struct arena *arena,
                     ProtobufCBinaryData *value, struct error *err)
{
    const Entry *entry = NULL;
    sqlite3_stmt *row = sql_query(store, "SELECT record FROM entries WHERE family = ? AND name = ?",
                                  TEXT(family), TEXT(name));
    while (sql_next(store, row))
        entry = sql_message(store, row, arena, &entry__descriptor);
    *value = entry ? entry->value : (ProtobufCBinaryData){0};
    return sql_check(store, err);
}
