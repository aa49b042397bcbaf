/* Copying a database that is in use. */
#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "store/sql.h"

enum {
    SPARE_BYTES = 16 << 20 /* for the commits that are made meanwhile */
};

static int check_room(struct store *source, int fd, struct error *err)
{
    int64_t pages =
        sql_integer(source, "PRAGMA page_count") - sql_integer(source, "PRAGMA freelist_count");
    uint64_t needed = (uint64_t)(pages * sql_integer(source, "PRAGMA page_size")) + SPARE_BYTES;
    struct statvfs disk;
    if (fstatvfs(fd, &disk) == 0 && disk.f_blocks && disk.f_bavail * disk.f_frsize < needed)
        return fail(err, ERR_LIMIT, "a copy of %s needs %ju MiB beside it, and %ju are free",
                    source->path, (uintmax_t)(needed >> 20),
                    (uintmax_t)(disk.f_bavail * disk.f_frsize >> 20));
    return sql_check(source, err);
}

static int write_copy(struct store *source, const char *path, struct error *err)
{
    unlink(path);
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return fail_errno(err, "cannot create %s", path);
    int result = check_room(source, fd, err);
    close(fd);
    if (result < 0)
        return -1;
    /* Unlike a copy page by page, this reads every row, and so copies no damage. */
    sql_run(source, "VACUUM INTO ?", TEXT(path));
    return sql_check(source, err);
}

static int mark_as_backup(const char *path, struct error *err)
{
    struct store *copy = store_connect(path, SQLITE_OPEN_READWRITE, err);
    if (!copy)
        return -1;
    sql_script(copy, "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;"
                     "REPLACE INTO meta VALUES ('backup', unixepoch())");
    int result = sql_check(copy, err);
    store_close(copy);
    return result;
}

int store_copy(const char *database, const char *path, bool is_backup, struct error *err)
{
    struct store *source = store_open_reader(database, err);
    int result = source ? write_copy(source, path, err) : -1;
    store_close(source);
    if (result == 0 && is_backup)
        result = mark_as_backup(path, err);
    if (result < 0)
        unlink(path);
    return result;
}
