/* Noticing that a database has gone back in time.
 *
 * A backup says so itself. Any other old copy is given away by the marks: small files that note
 * each commit once it is durable, and so are never ahead of the true state. They need no sync. */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/text.h"
#include "store/sql.h"

enum {
    MARK_BYTES = 32,
    SKIPPED_IDS = 1000000, /* for those that were given out, and that no mark remembers */
};

struct progress {
    uint64_t sequence, next_job_id;
};

void marks_write(const struct store *store, const Batch *batch)
{
    char line[MARK_BYTES + 1];
    snprintf(line, sizeof line, "%020" PRIu64 " %010" PRIu32 "\n", batch->sequence,
             batch->counters->next_job_id);
    vec_each (fd, &store->marks)
        if (pwrite(*fd, line, MARK_BYTES, 0) < 0)
            continue; /* one that lags does no harm */
}

static int open_mark(struct store *store, const char *directory, struct progress *furthest,
                     struct error *err)
{
    const char *path = arena_printf(&store->scratch, "%s/berth.mark", directory);
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (fd < 0)
        return fail_errno(err, "cannot open %s", path);
    vec_push(&store->marks, fd);

    char line[MARK_BYTES + 1] = "";
    const char *at = line;
    struct progress noted;
    if (!store->is_new && read(fd, line, MARK_BYTES) == MARK_BYTES &&
        scan_number(&at, &noted.sequence) && scan_char(&at, ' ') &&
        scan_number(&at, &noted.next_job_id)) {
        furthest->sequence = MAX(furthest->sequence, noted.sequence);
        furthest->next_job_id = MAX(furthest->next_job_id, noted.next_job_id);
    }
    return 0;
}

static Batch *read_header(struct store *store, struct arena *arena)
{
    Batch *header = NULL;
    sqlite3_stmt *row = sql_query(store, "SELECT value FROM meta WHERE name = 'batch'");
    while (sql_next(store, row))
        header = sql_message(store, row, arena, &batch__descriptor);
    if (!header)
        header = MESSAGE_NEW(arena, batch);
    if (!header->counters) {
        header->counters = MESSAGE_NEW(arena, counters);
        header->counters->next_payload_id = 1;
    }
    return header;
}

static void reincarnate(struct store *store, Batch *header, struct progress furthest)
{
    Counters *counters = header->counters;
    uint64_t next_id = MAX(furthest.next_job_id, (uint64_t)counters->next_job_id) + SKIPPED_IDS;
    counters->next_job_id = (uint32_t)MIN(next_id, (uint64_t)JOB_ID_MOST + 1);
    counters->is_restored = true;
    header->sequence = MAX(header->sequence, furthest.sequence) + 1;

    sql_run(store, "BEGIN IMMEDIATE");
    sql_run(store, "REPLACE INTO meta VALUES ('batch', ?)",
            sql_blob(message_pack(&store->scratch, header)));
    sql_run(store, "REPLACE INTO meta VALUES ('incarnation', " NEW_INCARNATION ")");
    sql_run(store, "DELETE FROM meta WHERE name = 'backup'");
    store->incarnation = sql_integer(store, "SELECT value FROM meta WHERE name = 'incarnation'");
}

int store_resume(struct store *store, const char *const *directories, size_t count,
                 struct error *err)
{
    struct store_position position;
    if (store_position(store, &position, err) < 0)
        return -1;
    struct progress furthest = {0};
    for (size_t i = 0; i < count; i++)
        if (open_mark(store, directories[i], &furthest, err) < 0)
            return -1;

    struct arena arena = {0};
    Batch *header = read_header(store, &arena);
    if ((header->sequence < furthest.sequence && !position.log) ||
        sql_integer(store, "SELECT count(*) FROM meta WHERE name = 'backup'"))
        reincarnate(store, header, furthest);
    int result = sql_check(store, err);
    if (result == 0 && header->sequence >= furthest.sequence)
        marks_write(store, header);
    arena_free(&arena);
    return result;
}
