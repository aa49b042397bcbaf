#include "store/sql.h"

static void note_failure(struct store *store)
{
    if (store->failure.code)
        return;
    int cause = sqlite3_errcode(store->db), system = sqlite3_system_errno(store->db);
    if (cause == SQLITE_CORRUPT || cause == SQLITE_NOTADB) {
        store_name_damage(store->path, sqlite3_errmsg(store->db), &store->failure);
        return;
    }
    bool has_errno = system && (cause == SQLITE_IOERR || cause == SQLITE_CANTOPEN);
    error_set(&store->failure, ERR_STORAGE, "%s: %s%s%s", store->path, sqlite3_errmsg(store->db),
              has_errno ? ": " : "", has_errno ? strerror(system) : "");
}

static int bind_value(sqlite3_stmt *statement, int index, const struct sql_value *value)
{
    switch (value->type) {
    case SQL_INTEGER:
        return sqlite3_bind_int64(statement, index, value->integer);
    case SQL_TEXT:
        return sqlite3_bind_text(statement, index, value->data, -1, SQLITE_STATIC);
    case SQL_BLOB:
        return sqlite3_bind_blob64(statement, index, value->data, value->integer, SQLITE_STATIC);
    default:
        return sqlite3_bind_null(statement, index);
    }
}

sqlite3_stmt *sql_prepare(struct store *store, const char *text, const struct sql_value *values)
{
    if (store->failure.code)
        return NULL;
    sqlite3_stmt *statement = map_get_text(&store->statements, text);
    if (!statement) {
        if (sqlite3_prepare_v3(store->db, text, -1, SQLITE_PREPARE_PERSISTENT, &statement, NULL)) {
            note_failure(store);
            return NULL;
        }
        map_put_text(&store->statements, text, statement);
    }
    for (int i = 0; values[i].type != SQL_END; i++)
        if (bind_value(statement, i + 1, &values[i]) != SQLITE_OK)
            note_failure(store);
    return statement;
}

bool sql_next(struct store *store, sqlite3_stmt *statement)
{
    int result = store->failure.code ? SQLITE_DONE : sqlite3_step(statement);
    if (result == SQLITE_ROW)
        return true;
    if (result != SQLITE_DONE)
        note_failure(store);
    sqlite3_reset(statement);
    return false;
}

int64_t sql_integer_of(struct store *store, sqlite3_stmt *statement)
{
    int64_t value = 0;
    while (sql_next(store, statement))
        value = sqlite3_column_int64(statement, 0);
    return value;
}

void sql_script(struct store *store, const char *text)
{
    if (!store->failure.code && sqlite3_exec(store->db, text, NULL, NULL, NULL) != SQLITE_OK)
        note_failure(store);
}

ProtobufCBinaryData sql_bytes(sqlite3_stmt *statement, int column, struct arena *arena)
{
    const void *data = sqlite3_column_blob(statement, column);
    size_t length = (size_t)sqlite3_column_bytes(statement, column);
    return (ProtobufCBinaryData){length, arena_memdup(arena, data, length)};
}

void *sql_message(struct store *store, sqlite3_stmt *statement, struct arena *arena,
                  const ProtobufCMessageDescriptor *descriptor)
{
    const void *data = sqlite3_column_blob(statement, 0);
    void *message =
        message_unpack(arena, descriptor, data, (size_t)sqlite3_column_bytes(statement, 0));
    if (!message)
        store_name_damage(
            store->path,
            arena_printf(&store->scratch, "a stored %s cannot be read", descriptor->short_name),
            &store->failure);
    return message;
}

int sql_check(struct store *store, struct error *err)
{
    if (!sqlite3_get_autocommit(store->db))
        sql_run(store, "COMMIT");
    arena_reset(&store->scratch);
    if (!store->failure.code)
        return 0;
    if (!sqlite3_get_autocommit(store->db))
        sqlite3_exec(store->db, "ROLLBACK", NULL, NULL, NULL);
    *err = store->failure;
    store->failure.code = ERR_NONE;
    return -1;
}
