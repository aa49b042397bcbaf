/* Opening the database, and its format. */
#include <inttypes.h>
#include <unistd.h>

#include "base/file.h"
#include "store/sql.h"

enum {
    APPLICATION_ID = 0x42727468, /* "Brth" */
    BUSY_TIMEOUT_MS = 10000,
};

/* Entry N turns format N into N + 1. Never change one that has been released: add another.
 * Each `record` is a packed message of model/record.proto or model/change.proto, and the other
 * columns repeat what is searched for. */
static const char *const migrations[] = {
    "PRAGMA application_id = 0x42727468;"
    "CREATE TABLE meta (name TEXT PRIMARY KEY, value) WITHOUT ROWID;"
    "INSERT INTO meta VALUES ('incarnation', " NEW_INCARNATION ");"

    /* One row for each attempt. `end_time` is FOREVER until it ends. `failed` is the id by which a
     * dependency would name it, if it ended badly and for good. */
    "CREATE TABLE jobs (key INTEGER PRIMARY KEY, uid INTEGER NOT NULL, array_id INTEGER,"
    "  submit_time INTEGER NOT NULL, end_time INTEGER NOT NULL, superseded INTEGER NOT NULL,"
    "  failed INTEGER, record BLOB NOT NULL);"
    "CREATE INDEX jobs_by_end ON jobs (end_time, submit_time);"
    "CREATE INDEX jobs_by_user ON jobs (uid, end_time, submit_time);"
    "CREATE INDEX jobs_long ON jobs (end_time, submit_time, uid) WHERE " JOB_TOOK_LONG ";"
    "CREATE INDEX jobs_by_array ON jobs (array_id) WHERE array_id IS NOT NULL;"
    "CREATE INDEX jobs_failed ON jobs (failed, end_time) WHERE failed IS NOT NULL;"

    "CREATE TABLE steps (job INTEGER NOT NULL, step INTEGER NOT NULL, running INTEGER NOT NULL,"
    "  record BLOB NOT NULL, PRIMARY KEY (job, step)) WITHOUT ROWID;"
    "CREATE INDEX steps_running ON steps (job) WHERE running;"

    /* Equal scripts and environments are stored once. The count comes apart from the data, which
     * would otherwise be written again with each change to it. */
    "CREATE TABLE blobs (id INTEGER PRIMARY KEY, data BLOB NOT NULL);"
    "CREATE TABLE blob_uses (hash BLOB PRIMARY KEY, blob INTEGER NOT NULL,"
    "  uses INTEGER NOT NULL) WITHOUT ROWID;"
    "CREATE TABLE payloads (id INTEGER PRIMARY KEY, script BLOB NOT NULL,"
    "  environment BLOB NOT NULL);"

    "CREATE TABLE nodes (name TEXT PRIMARY KEY, record BLOB NOT NULL) WITHOUT ROWID;"
    "CREATE TABLE receipts (id INTEGER PRIMARY KEY, time INTEGER NOT NULL, record BLOB NOT NULL);"
    "CREATE TABLE entries (family TEXT NOT NULL, name TEXT NOT NULL, record BLOB NOT NULL,"
    "  PRIMARY KEY (family, name)) WITHOUT ROWID;",
};

void store_close(struct store *store)
{
    if (!store)
        return;
    map_each (statement, &store->statements)
        sqlite3_finalize(statement->value);
    map_free(&store->statements);
    sqlite3_close(store->db);
    vec_each (fd, &store->marks)
        close(*fd);
    vec_free(&store->marks);
    arena_free(&store->scratch);
    free(store->path);
    free(store);
}

struct store *store_connect(const char *path, int flags, struct error *err)
{
    struct store *store = NEW(struct store);
    store->path = xstrdup(path);
    if (sqlite3_open_v2(path, &store->db, flags | SQLITE_OPEN_NOMUTEX, NULL) != SQLITE_OK) {
        error_set(err, ERR_STORAGE, "cannot open %s: %s", path,
                  strerror(sqlite3_system_errno(store->db)));
        store_close(store);
        return NULL;
    }
    sqlite3_busy_timeout(store->db, BUSY_TIMEOUT_MS);
    return store;
}

/* Only reads, so that a file which is refused is not touched. */
static int read_format(struct store *store, size_t *format, struct error *err)
{
    int64_t application = sql_integer(store, "PRAGMA application_id");
    int64_t version = sql_integer(store, "PRAGMA user_version");
    int64_t tables = sql_integer(store, "SELECT count(*) FROM sqlite_schema");
    if (sql_check(store, err) < 0)
        return -1;
    if (application != APPLICATION_ID && (application || tables))
        return fail(err, ERR_STORAGE, "%s is not a database of Berth's", store->path);
    if (version < 0 || (size_t)version > ARRAY_LEN(migrations))
        return fail(err, ERR_STORAGE,
                    "%s has format %" PRId64 ", and this version of Berth reads formats up to %zu: "
                    "run the newer version that wrote it",
                    store->path, version, ARRAY_LEN(migrations));
    *format = (size_t)version;
    return 0;
}

static int migrate(struct store *store, struct error *err)
{
    size_t format;
    /* Closing would otherwise fold the log into a file that is refused. */
    sqlite3_db_config(store->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true, NULL);
    if (read_format(store, &format, err) < 0 || guard_pages(store, err) < 0)
        return -1;
    sqlite3_db_config(store->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false, NULL);
    sql_script(store, "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
                      "PRAGMA temp_store = MEMORY; PRAGMA journal_size_limit = 67108864");
    if (format < ARRAY_LEN(migrations)) {
        sql_run(store, "BEGIN IMMEDIATE");
        for (; format < ARRAY_LEN(migrations); format++)
            sql_script(store, migrations[format]);
        sql_script(store, arena_printf(&store->scratch, "PRAGMA user_version = %zu", format));
    }
    store->incarnation = sql_integer(store, "SELECT value FROM meta WHERE name = 'incarnation'");
    return sql_check(store, err);
}

static struct store *open_current(const char *path, int flags, struct error *err)
{
    struct store *store = store_connect(path, SQLITE_OPEN_READWRITE | flags, err);
    if (store && migrate(store, err) < 0) {
        store_close(store);
        return NULL;
    }
    return store;
}

/* Under another name, so that an empty file under the right one can only be damage. */
static int create(const char *path, struct arena *arena, struct error *err)
{
    const char *draft = arena_printf(arena, "%s.new", path);
    unlink(draft);
    struct store *store = open_current(draft, SQLITE_OPEN_CREATE, err);
    if (!store)
        return -1;
    sql_script(store, "PRAGMA wal_checkpoint(TRUNCATE)");
    int result = sql_check(store, err);
    store_close(store);
    if (result == 0 && file_move(draft, path) < 0)
        return fail_errno(err, "cannot create %s", path);
    return result;
}

struct store *store_open(const char *path, struct error *err)
{
    struct arena arena = {0};
    struct store *store = NULL;
    int found = guard_file(path, &arena, err);
    if (found > 0 || (found == 0 && create(path, &arena, err) == 0))
        store = open_current(path, 0, err);
    if (store)
        store->is_new = !found;
    arena_free(&arena);
    return store;
}

struct store *store_open_reader(const char *path, struct error *err)
{
    struct store *store = store_connect(path, SQLITE_OPEN_READONLY, err);
    if (store)
        sql_script(store, "PRAGMA temp_store = MEMORY");
    return store;
}

uint64_t store_incarnation(const struct store *store)
{
    return store->incarnation;
}
