/* Answering sacct. An index gives the keys of a page's candidates, and their records are then
 * filtered as live jobs are. */
#include "store/sql.h"
#include "wire/job_filter.h"

enum {
    PAGE_KEYS = 10000,
    PAGE_BYTES = 8 << 20,
};

typedef VEC(int64_t) key_vec;

static void add_keys(struct store *store, sqlite3_stmt *row, key_vec *keys)
{
    while (sql_next(store, row))
        vec_push(keys, sqlite3_column_int64(row, 0));
}

static void find_named(struct store *store, job_id id, int64_t from, key_vec *keys)
{
    /* A part of a heterogeneous job is in the row of the nearest id below its own. */
    int64_t last = sql_integer(store, "SELECT max(key) FROM jobs WHERE key <= ?",
                               INTEGER(job_key(id, INT32_MAX)));
    add_keys(store,
             sql_query(store, "SELECT key FROM jobs WHERE key BETWEEN ? AND ?",
                       INTEGER(MAX(from, last & ~(int64_t)INT32_MAX)), INTEGER(last)),
             keys);
    add_keys(store,
             sql_query(store,
                       "SELECT key FROM jobs WHERE array_id = ? AND key >= ? ORDER BY key LIMIT ?",
                       INTEGER(id), INTEGER(from), INTEGER(PAGE_KEYS + 1)),
             keys);
}

static void find_ending(struct store *store, const ListHistory *list, const uint32_t *uid,
                        seconds first, seconds last, key_vec *keys)
{
    struct sql_value until = INTEGER(list->until ? list->until : FOREVER),
                     from = INTEGER(list->page), most = INTEGER(PAGE_KEYS + 1);
    sqlite3_stmt *rows =
        uid ? sql_query(store,
                        "SELECT key FROM jobs INDEXED BY jobs_by_user WHERE uid = ? AND end_time "
                        "BETWEEN ? AND ? AND submit_time <= ? AND key >= ? ORDER BY key LIMIT ?",
                        INTEGER(*uid), INTEGER(first), INTEGER(last), until, from, most)
            : sql_query(store,
                        "SELECT key FROM jobs INDEXED BY jobs_by_end WHERE end_time "
                        "BETWEEN ? AND ? AND submit_time <= ? AND key >= ? ORDER BY key LIMIT ?",
                        INTEGER(first), INTEGER(last), until, from, most);
    add_keys(store, rows, keys);
}

/* Of one user, or with NULL of all. A job that was there in the period ended soon after it, or has
 * not ended, or is one of the few long ones. So an old period costs no more than a recent one. */
static void find_in_period(struct store *store, const ListHistory *list, const uint32_t *uid,
                           key_vec *keys)
{
    if (!list->until || list->until >= FOREVER - LONG_JOB_SECONDS) {
        find_ending(store, list, uid, list->since, FOREVER, keys);
        return;
    }
    seconds soon_after = list->until + LONG_JOB_SECONDS;
    find_ending(store, list, uid, list->since, soon_after, keys);
    find_ending(store, list, uid, FOREVER, FOREVER, keys);
    add_keys(store,
             sql_query(store,
                       "SELECT key FROM jobs INDEXED BY jobs_long WHERE " JOB_TOOK_LONG
                       " AND end_time > ?1 AND submit_time <= ?2 AND (?3 < 0 OR uid = ?3)"
                       " AND key >= ?4 ORDER BY key LIMIT ?5",
                       INTEGER(soon_after), INTEGER(list->until), INTEGER(uid ? (int64_t)*uid : -1),
                       INTEGER(list->page), INTEGER(PAGE_KEYS + 1)),
             keys);
}

static int compare_keys(const void *a, const void *b)
{
    return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

/* Sorted, perhaps with repeats. The first PAGE_KEYS + 1 different ones leave none out. */
static void find_candidates(struct store *store, const ListHistory *list, const JobFilter *filter,
                            key_vec *keys)
{
    for (size_t i = 0; i < filter->n_refs; i++)
        find_named(store, filter->refs[i]->id, (int64_t)list->page, keys);
    for (size_t i = 0; i < filter->n_uids && !filter->n_refs; i++)
        find_in_period(store, list, &filter->uids[i], keys);
    if (!filter->n_uids && !filter->n_refs)
        find_in_period(store, list, NULL, keys);
    vec_sort(keys, compare_keys);
}

static bool is_wanted(const ListHistory *list, const struct job_matcher *matcher,
                      const JobRecord *job, struct arena *scratch)
{
    const JobFilter *filter = matcher->filter;
    bool named = !filter->n_refs;
    for (size_t i = 0; i < filter->n_refs && !named; i++)
        named = job_ref_matches(filter->refs[i], job);
    return named && (!job->end_time || job->end_time >= list->since) &&
           (!list->until || job->submit_time <= list->until) &&
           (list->all_attempts || !job->end_time || !job->requeue_follows) &&
           job_matches(matcher, job, scratch);
}

/* Returns about how many bytes it added. */
static size_t add_steps(struct store *store, int64_t key, struct arena *arena, Reply *reply)
{
    size_t bytes = 0;
    sqlite3_stmt *row =
        sql_query(store, "SELECT record FROM steps WHERE job = ? ORDER BY step", INTEGER(key));
    while (sql_next(store, row)) {
        StepRecord *step = sql_message(store, row, arena, &step_record__descriptor);
        bytes += (size_t)sqlite3_column_bytes(row, 0);
        if (step && !(step->spec && step->spec->copy))
            MESSAGE_APPEND(arena, reply, steps, step);
    }
    return bytes;
}

static size_t add_job(struct store *store, const ListHistory *list,
                      const struct job_matcher *matcher, int64_t key, struct arena *arena,
                      Reply *reply)
{
    size_t bytes = 0;
    sqlite3_stmt *row = sql_query(store, "SELECT record FROM jobs WHERE key = ?", INTEGER(key));
    while (sql_next(store, row)) {
        JobRecord *job = sql_message(store, row, arena, &job_record__descriptor);
        bytes += (size_t)sqlite3_column_bytes(row, 0);
        if (!job || !is_wanted(list, matcher, job, &store->scratch))
            continue;
        MESSAGE_APPEND(arena, reply, jobs, job);
        if (list->steps && (job->next_step || job->had_interactive_step))
            bytes += add_steps(store, key, arena, reply);
    }
    arena_reset(&store->scratch);
    return bytes;
}

int store_read_history(struct store *store, const ListHistory *list, struct arena *arena,
                       Reply *reply, struct error *err)
{
    struct job_matcher matcher;
    if (job_matcher_init(&matcher, list->filter, err) < 0) {
        job_matcher_free(&matcher);
        return -1;
    }
    key_vec keys = {0};
    sql_run(store, "BEGIN");
    find_candidates(store, list, matcher.filter, &keys);

    /* Any other list has neighbouring jobs, which share their pages. */
    size_t scattered = matcher.filter->n_uids ? MIN(keys.count, (size_t)PAGE_KEYS) : 0;
    struct scouts *scouts = scouts_send(store, keys.at, scattered);
    size_t bytes = 0, taken = 0;
    vec_each (key, &keys) {
        if (key != keys.at && key[0] == key[-1])
            continue;
        if (taken++ == PAGE_KEYS || bytes > PAGE_BYTES) {
            reply->next_page = (uint64_t)*key;
            break;
        }
        bytes += add_job(store, list, &matcher, *key, arena, reply);
    }
    scouts_recall(scouts);
    vec_free(&keys);
    job_matcher_free(&matcher);
    return sql_check(store, err);
}
