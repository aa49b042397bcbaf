/* Fetching jobs' pages from the disk before they are needed. SQLite waits for one page at a time,
 * and one user's jobs lie a page apart or more, while a disk serves many requests at once. */
#include <pthread.h>
#include <stdatomic.h>

#include "store/sql.h"

enum {
    MOST_SCOUTS = 6,
    KEYS_FOR_A_SCOUT = 100, /* fewer do not pay for its thread and connection */
};

struct scouts {
    const char *path;
    const int64_t *keys;
    size_t key_count, count;
    atomic_size_t next;
    pthread_t threads[MOST_SCOUTS];
};

/* What it reads is of no interest, and neither is a failure: the real reader will meet it too. */
static void *scout(void *context)
{
    struct scouts *scouts = context;
    struct error ignored;
    struct store *store = store_connect(scouts->path, SQLITE_OPEN_READONLY, &ignored);
    if (!store)
        return NULL;
    sql_script(store, "PRAGMA cache_size = 16; BEGIN");
    for (size_t i; (i = scouts->next++) < scouts->key_count;)
        sql_run(store, "SELECT 1 FROM jobs WHERE key = ?", INTEGER(scouts->keys[i]));
    store_close(store);
    return NULL;
}

struct scouts *scouts_send(const struct store *store, const int64_t *keys, size_t count)
{
    struct scouts *scouts = NEW(struct scouts);
    scouts->path = store->path;
    scouts->keys = keys;
    scouts->key_count = count;
    while (scouts->count < MIN(count / KEYS_FOR_A_SCOUT, (size_t)MOST_SCOUTS) &&
           pthread_create(&scouts->threads[scouts->count], NULL, scout, scouts) == 0)
        scouts->count++;
    return scouts;
}

void scouts_recall(struct scouts *scouts)
{
    scouts->next = scouts->key_count;
    for (size_t i = 0; i < scouts->count; i++)
        pthread_join(scouts->threads[i], NULL);
    free(scouts);
}
