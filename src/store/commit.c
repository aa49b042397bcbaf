/* Writing a batch. */
#include <openssl/sha.h>

#include "store/sql.h"

enum {
    PROBE_BYTES = 256 << 10
};

static struct sql_value packed(struct store *store, const void *message)
{
    return sql_blob(message_pack(&store->scratch, message));
}

static void put_job(struct store *store, const JobRecord *job)
{
    bool superseded = job->end_time && job->requeue_follows;
    bool failed = job->end_time && !superseded && job->state != JOB_STATE__COMPLETED;
    job_id failed_id = !failed ? 0 : job->array_id ? job->array_id : job->id;
    sql_run(store, "REPLACE INTO jobs VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            INTEGER(job_key(job->id, job->attempt)), INTEGER(job->uid),
            INTEGER_OR_NULL(job->array_id), INTEGER(job->submit_time),
            INTEGER(job->end_time ? job->end_time : FOREVER), INTEGER(superseded),
            INTEGER_OR_NULL(failed_id), packed(store, job));
    arena_reset(&store->scratch);
}

static void put_step(struct store *store, const StepRecord *step)
{
    sql_run(store, "REPLACE INTO steps VALUES (?, ?, ?, ?)",
            INTEGER(job_key(step->key->job, step->key->attempt)), INTEGER(step->key->step),
            INTEGER(!step->end_time), packed(store, step));
}

static void put_entry(struct store *store, const Entry *entry)
{
    if (entry->value.len)
        sql_run(store, "REPLACE INTO entries VALUES (?, ?, ?)", TEXT(entry->family),
                TEXT(entry->name), packed(store, entry));
    else
        sql_run(store, "DELETE FROM entries WHERE family = ? AND name = ?", TEXT(entry->family),
                TEXT(entry->name));
}

/* ---- Payloads ---- */

/* Returns its hash. */
static struct sql_value use_blob(struct store *store, ProtobufCBinaryData data)
{
    ProtobufCBinaryData digest = {SHA256_DIGEST_LENGTH,
                                  arena_alloc(&store->scratch, SHA256_DIGEST_LENGTH)};
    SHA256(data.data, data.len, digest.data);
    struct sql_value hash = sql_blob(digest);
    sql_run(store, "UPDATE blob_uses SET uses = uses + 1 WHERE hash = ?", hash);
    if (!sqlite3_changes(store->db)) {
        sql_run(store, "INSERT INTO blobs (data) VALUES (?)", sql_blob(data));
        sql_run(store, "INSERT INTO blob_uses VALUES (?, last_insert_rowid(), 1)", hash);
    }
    return hash;
}

static void release_blob(struct store *store, ProtobufCBinaryData hash)
{
    sql_run(store, "UPDATE blob_uses SET uses = uses - 1 WHERE hash = ?", sql_blob(hash));
    int64_t unused = sql_integer(store, "SELECT blob FROM blob_uses WHERE hash = ? AND uses = 0",
                                 sql_blob(hash));
    if (unused) {
        sql_run(store, "DELETE FROM blob_uses WHERE hash = ?", sql_blob(hash));
        sql_run(store, "DELETE FROM blobs WHERE id = ?", INTEGER(unused));
    }
}

static void put_payload(struct store *store, const Payload *payload)
{
    struct sql_value script = use_blob(store, payload->script);
    struct sql_value environment = use_blob(store, payload->environment);
    sql_run(store, "INSERT INTO payloads VALUES (?, ?, ?)", INTEGER(payload->id), script,
            environment);
}

static void release_payload(struct store *store, uint64_t id)
{
    sqlite3_stmt *row =
        sql_query(store, "SELECT script, environment FROM payloads WHERE id = ?", INTEGER(id));
    while (sql_next(store, row)) {
        release_blob(store, sql_bytes(row, 0, &store->scratch));
        release_blob(store, sql_bytes(row, 1, &store->scratch));
    }
    sql_run(store, "DELETE FROM payloads WHERE id = ?", INTEGER(id));
}

/* The columns are the data, and then its hash. */
static bool is_intact(sqlite3_stmt *row, int column)
{
    uint8_t digest[SHA256_DIGEST_LENGTH];
    const void *data = sqlite3_column_blob(row, column);
    SHA256(data, (size_t)sqlite3_column_bytes(row, column), digest);
    return sqlite3_column_bytes(row, column + 1) == sizeof digest &&
           memcmp(sqlite3_column_blob(row, column + 1), digest, sizeof digest) == 0;
}

/* One that is missing or damaged stays empty, and its job fails to start. */
static void read_payload(struct store *store, Payload *payload, struct arena *arena)
{
    sqlite3_stmt *row = sql_query(
        store,
        "SELECT (SELECT data FROM blob_uses JOIN blobs ON blobs.id = blob WHERE hash = script),"
        "  script,"
        "  (SELECT data FROM blob_uses JOIN blobs ON blobs.id = blob WHERE hash = environment),"
        "  environment FROM payloads WHERE id = ?",
        INTEGER(payload->id));
    while (sql_next(store, row)) {
        if (is_intact(row, 0) && is_intact(row, 2)) {
            payload->script = sql_bytes(row, 0, arena);
            payload->environment = sql_bytes(row, 2, arena);
        }
    }
}

/* ---- Batches ---- */

static void put_counters(struct store *store, const Batch *batch)
{
    Batch header = BATCH__INIT;
    header.sequence = batch->sequence;
    header.epoch = batch->epoch;
    header.counters = batch->counters;
    sql_run(store, "REPLACE INTO meta VALUES ('batch', ?)", packed(store, &header));

    /* Receipts are in order of time, so this looks only at those that go. */
    if (batch->counters->receipts_expired_until != store->receipts_expired_until)
        sql_run(store,
                "DELETE FROM receipts WHERE id < "
                "  coalesce((SELECT id FROM receipts WHERE time > ? ORDER BY id LIMIT 1), 1 << 62)",
                INTEGER(batch->counters->receipts_expired_until));
    store->receipts_expired_until = batch->counters->receipts_expired_until;
}

static void put_batch(struct store *store, const Batch *batch)
{
    put_counters(store, batch);
    for (size_t i = 0; i < batch->n_jobs; i++)
        put_job(store, batch->jobs[i]);
    for (size_t i = 0; i < batch->n_steps; i++)
        put_step(store, batch->steps[i]);
    for (size_t i = 0; i < batch->n_nodes; i++)
        sql_run(store, "REPLACE INTO nodes VALUES (?, ?)", TEXT(batch->nodes[i]->name),
                packed(store, batch->nodes[i]));
    for (size_t i = 0; i < batch->n_receipts; i++)
        sql_run(store, "INSERT INTO receipts (time, record) VALUES (?, ?)",
                INTEGER(batch->receipts[i]->time), packed(store, batch->receipts[i]));
    for (size_t i = 0; i < batch->n_entries; i++)
        put_entry(store, batch->entries[i]);
    for (size_t i = 0; i < batch->n_payloads; i++)
        put_payload(store, batch->payloads[i]);
    if (batch->purge)
        purge_apply(store, batch->purge);
}

static void release_payloads(struct store *store, const Batch *batch)
{
    for (size_t i = 0; i < batch->n_released_payloads; i++)
        release_payload(store, batch->released_payloads[i]);
}

int store_commit(struct store *store, const Batch *batch, Payload *const *wanted, size_t count,
                 struct arena *arena, struct error *err)
{
    if (batch) {
        sql_run(store, "BEGIN IMMEDIATE");
        put_batch(store, batch);
    }
    for (size_t i = 0; i < count; i++) {
        if (i && wanted[i]->id == wanted[i - 1]->id)
            *wanted[i] = *wanted[i - 1]; /* the tasks of an array, or the nodes of a step */
        else
            read_payload(store, wanted[i], arena);
    }
    if (batch)
        release_payloads(store, batch);
    if (sql_check(store, err) < 0)
        return -1;
    if (batch)
        marks_write(store, batch);
    return 0;
}

int store_replay(struct store *store, const Batch *const *batches, size_t count, struct error *err)
{
    sql_run(store, "BEGIN IMMEDIATE");
    for (size_t i = 0; i < count; i++) {
        put_batch(store, batches[i]);
        release_payloads(store, batches[i]);
    }
    if (sql_check(store, err) < 0)
        return -1;
    marks_write(store, batches[count - 1]);
    return 0;
}

int store_probe(struct store *store, struct error *err)
{
    /* Emptying the log may itself make the room. */
    sqlite3_wal_checkpoint_v2(store->db, NULL, SQLITE_CHECKPOINT_PASSIVE, NULL, NULL);
    sql_run(store, "REPLACE INTO meta VALUES ('probe', zeroblob(?))", INTEGER(PROBE_BYTES));
    sql_run(store, "DELETE FROM meta WHERE name = 'probe'");
    return sql_check(store, err);
}
