/* A database as one of several that follow a log. */
#include "store/sql.h"

/* A restored backup has another incarnation, and so follows no log. */
#define LOG_ROW "'log of ' || (SELECT value FROM meta WHERE name = 'incarnation')"

int store_position(struct store *store, struct store_position *position, struct error *err)
{
    const Batch *header = NULL;
    sqlite3_stmt *row = sql_query(store, "SELECT value FROM meta WHERE name = 'batch'");
    while (sql_next(store, row))
        header = sql_message(store, row, &store->scratch, &batch__descriptor);
    *position = (struct store_position){
        .log = (uint64_t)sql_integer(store, "SELECT value FROM meta WHERE name = " LOG_ROW),
        .sequence = header ? header->sequence : 0,
        .epoch = header ? header->epoch : 0,
    };
    return sql_check(store, err);
}

int store_set_log(struct store *store, uint64_t log, struct error *err)
{
    sql_run(store, "REPLACE INTO meta VALUES (" LOG_ROW ", ?)", INTEGER(log));
    return sql_check(store, err);
}

int store_leave_as_backup(struct store *store, struct error *err)
{
    sql_run(store, "BEGIN IMMEDIATE");
    sql_run(store, "REPLACE INTO meta VALUES ('backup', unixepoch())");
    return store_set_log(store, 0, err);
}

static int copy_pages(struct store *store, struct store *source, struct error *err)
{
    sqlite3_backup *backup = sqlite3_backup_init(store->db, "main", source->db, "main");
    int result = backup ? sqlite3_backup_step(backup, -1) : sqlite3_errcode(store->db);
    sqlite3_backup_finish(backup);
    if (result != SQLITE_DONE)
        return fail(err, ERR_STORAGE, "%s: %s", store->path, sqlite3_errstr(result));
    sqlite3_wal_checkpoint_v2(store->db, NULL, SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL);
    store->receipts_expired_until = 0;
    store->incarnation = sql_integer(store, "SELECT value FROM meta WHERE name = 'incarnation'");
    return sql_check(store, err);
}

int store_replace(struct store *store, const char *path, struct error *err)
{
    struct store *source = store_open(path, err);
    int result = source ? copy_pages(store, source, err) : -1;
    store_close(source);
    return result;
}
