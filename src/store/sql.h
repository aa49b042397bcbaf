/* Running statements. Only store/ includes this.
 *
 * The first failure sticks, and turns the calls after it into nothing, so that a run of statements
 * is checked once, by sql_check(). Values are always bound, and never put in the text. */
#pragma once

#include <sqlite3.h>

#include "base/map.h"
#include "store/store.h"

struct store {
    sqlite3 *db;
    char *path;
    uint64_t incarnation;
    int64_t receipts_expired_until;
    bool is_new;           /* this process created the database */
    VEC(int) marks;        /* descriptors: see resume.c */
    struct map statements; /* by the text, which is a literal */
    struct error failure;
    struct arena scratch;
};

struct sql_value {
    enum {
        SQL_END,
        SQL_NULL,
        SQL_INTEGER,
        SQL_TEXT,
        SQL_BLOB,
    } type;
    int64_t integer;
    const void *data; /* borrowed until the statement has run */
};

#define INTEGER(value) ((struct sql_value){SQL_INTEGER, (int64_t)(value), NULL})
#define INTEGER_OR_NULL(value) ((struct sql_value){(value) ? SQL_INTEGER : SQL_NULL, (value), NULL})
#define TEXT(text) ((struct sql_value){SQL_TEXT, -1, text})

static inline struct sql_value sql_blob(ProtobufCBinaryData bytes)
{
    return (struct sql_value){SQL_BLOB, (int64_t)bytes.len, bytes.len ? (void *)bytes.data : ""};
}

#define SQL_VALUES(...) ((const struct sql_value[]){__VA_ARGS__ __VA_OPT__(, ){SQL_END, 0, NULL}})

/* A statement to pass to sql_next() until that is false. */
#define sql_query(store, text, ...) sql_prepare(store, text, SQL_VALUES(__VA_ARGS__))
#define sql_run(store, ...) sql_integer_of(store, sql_query(store, __VA_ARGS__))
/* The first column of the last row, or 0 if there is none. */
#define sql_integer(store, ...) sql_integer_of(store, sql_query(store, __VA_ARGS__))

sqlite3_stmt *sql_prepare(struct store *store, const char *text, const struct sql_value *values);
bool sql_next(struct store *store, sqlite3_stmt *statement);
int64_t sql_integer_of(struct store *store, sqlite3_stmt *statement);
/* Several statements, with no values. */
void sql_script(struct store *store, const char *text);

/* A copy of the column. */
ProtobufCBinaryData sql_bytes(sqlite3_stmt *statement, int column, struct arena *arena);
/* The message in the first column. NULL, and a failure, if it is damaged. */
void *sql_message(struct store *store, sqlite3_stmt *statement, struct arena *arena,
                  const ProtobufCMessageDescriptor *descriptor);

/* Commits if all went well, rolls back if not, and reports and clears the failure. */
int sql_check(struct store *store, struct error *err);

/* An attempt's row. Rows sort by job, then attempt. */
static inline int64_t job_key(job_id id, uint32_t attempt)
{
    return (int64_t)id << 31 | (attempt & INT32_MAX);
}

/* The attempts that ended over a week after their submission, and before FOREVER. An index has
 * just these, so the text is part of the stored format. */
#define JOB_TOOK_LONG "end_time - submit_time > 604800 AND end_time < 1152921504606846976"
enum {
    LONG_JOB_SECONDS = 604800
};

/* ---- open.c ---- */

#define NEW_INCARNATION "(random() & 0x3fffffffffffffff) + 1"

/* With SQLite's flags, and no checks. */
struct store *store_connect(const char *path, int flags, struct error *err);

/* ---- guard.c ---- */

/* Before SQLite opens it. Returns 1 if it may be a database, and 0 if there is none yet. */
int guard_file(const char *path, struct arena *arena, struct error *err);
/* Checks every page, unless there are very many. Loading reads those of the live state anyway. */
int guard_pages(struct store *store, struct error *err);

/* ---- scouts.c ---- */

/* Starts to bring those jobs' rows into the kernel's cache. `keys` is borrowed until the recall. */
struct scouts *scouts_send(const struct store *store, const int64_t *keys, size_t count);
void scouts_recall(struct scouts *scouts);

/* ---- resume.c and purge.c ---- */

void marks_write(const struct store *store, const Batch *batch);
void purge_apply(struct store *store, const Purge *purge);
