/* Looking a database over before anything is written to it. Left to itself, SQLite would take an
 * emptied file for a new one, and lay a log over a file that it does not belong to. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "store/sql.h"

/* Of SQLite's file format. */
enum {
    SMALLEST_PAGE = 512,
    WRITE_VERSION_AT = 18,
    WITHOUT_LOG = 1,
};

/* A start must not wait for years of history to be read. */
enum {
    MOST_CHECKED_BYTES = 128 << 20
};

static bool holds_data(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && status.st_size > 0;
}

/* A live database always has a log, and a copy never. So this log is of the file that was there. */
static int set_log_aside(const char *path, const char *log, struct arena *arena, struct error *err)
{
    unlink(arena_printf(arena, "%s-shm", path));
    if (rename(log, arena_printf(arena, "%s.replaced", log)) < 0)
        return fail_errno(err, "cannot move %s away, which is not of the restored state", log);
    return 0;
}

int guard_file(const char *path, struct arena *arena, struct error *err)
{
    const char *log = arena_printf(arena, "%s-wal", path);
    uint8_t page[SMALLEST_PAGE];
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0 && errno == ENOENT && holds_data(log))
        return fail(err, ERR_STORAGE,
                    "%s is missing, though %s is there: restore a backup, or remove that too to "
                    "start afresh",
                    path, log);
    if (fd < 0)
        return errno == ENOENT ? 0 : fail_errno(err, "cannot open %s", path);
    ssize_t count = read(fd, page, sizeof page);
    if (count < 0)
        error_set_errno(err, "cannot read %s", path);
    else if (count < SMALLEST_PAGE)
        store_name_damage(path, arena_printf(arena, "it has only %zd bytes", count), err);
    close(fd);
    if (count < SMALLEST_PAGE)
        return -1;
    bool is_copy = page[WRITE_VERSION_AT] == WITHOUT_LOG;
    return is_copy && holds_data(log) && set_log_aside(path, log, arena, err) < 0 ? -1 : 1;
}

int guard_pages(struct store *store, struct error *err)
{
    int64_t bytes =
        sql_integer(store, "PRAGMA page_count") * sql_integer(store, "PRAGMA page_size");
    sqlite3_stmt *row =
        bytes <= MOST_CHECKED_BYTES ? sql_query(store, "PRAGMA quick_check(1)") : NULL;
    while (row && sql_next(store, row)) {
        const char *verdict = (const char *)sqlite3_column_text(row, 0);
        const char *last_line = strrchr(verdict, '\n');
        if (!text_equal(verdict, "ok"))
            store_name_damage(store->path, last_line ? last_line + 1 : verdict, &store->failure);
    }
    return sql_check(store, err);
}

void store_name_damage(const char *path, const char *how, struct error *err)
{
    error_set(err, ERR_STORAGE, "%s is damaged (%s), and is left as it is: restore a backup", path,
              how);
}
