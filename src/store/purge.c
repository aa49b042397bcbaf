/* Forgetting old history. A reader finds the rows and a batch names them, so the writer never
 * searches, and every copy of the database loses the same ones. */
#include "store/sql.h"

static StepKey *key_of(int64_t job, int64_t step, struct arena *arena)
{
    StepKey *key = MESSAGE_NEW(arena, step_key);
    key->job = (job_id)(job >> 31);
    key->attempt = (uint32_t)(job & INT32_MAX);
    key->step = (uint32_t)step;
    return key;
}

/* Ids are given in order of time, so the first job that was submitted later ends the search. */
static void find_steps(struct store *store, seconds until, struct arena *arena, Purge *purge)
{
    sqlite3_stmt *row = sql_query(store, "SELECT job, step, submit_time, end_time FROM steps "
                                         "CROSS JOIN jobs ON key = job ORDER BY job, step");
    while (sql_next(store, row)) {
        if (purge->n_steps == PURGE_MOST_ROWS || sqlite3_column_int64(row, 2) > until) {
            sqlite3_reset(row);
            return;
        }
        if (sqlite3_column_int64(row, 3) <= until)
            MESSAGE_APPEND(
                arena, purge, steps,
                key_of(sqlite3_column_int64(row, 0), sqlite3_column_int64(row, 1), arena));
    }
}

static void find_attempts(struct store *store, seconds until, struct arena *arena, Purge *purge)
{
    sqlite3_stmt *row =
        sql_query(store, "SELECT key FROM jobs WHERE end_time <= ? ORDER BY end_time LIMIT ?",
                  INTEGER(until), INTEGER(PURGE_MOST_ROWS - purge->n_steps));
    while (sql_next(store, row))
        MESSAGE_APPEND(arena, purge, attempts, key_of(sqlite3_column_int64(row, 0), 0, arena));
}

int store_find_expired(struct store *store, seconds jobs_until, seconds steps_until,
                       struct arena *arena, Purge *purge, struct error *err)
{
    sql_run(store, "BEGIN");
    find_steps(store, MAX(jobs_until, steps_until), arena, purge);
    find_attempts(store, jobs_until, arena, purge);
    return sql_check(store, err);
}

void purge_apply(struct store *store, const Purge *purge)
{
    for (size_t i = 0; i < purge->n_steps; i++) {
        const StepKey *key = purge->steps[i];
        sql_run(store, "DELETE FROM steps WHERE job = ? AND step = ?",
                INTEGER(job_key(key->job, key->attempt)), INTEGER(key->step));
    }
    for (size_t i = 0; i < purge->n_attempts; i++) {
        struct sql_value key =
            INTEGER(job_key(purge->attempts[i]->job, purge->attempts[i]->attempt));
        sql_run(store, "DELETE FROM steps WHERE job = ?", key); /* if the clock was set back */
        sql_run(store, "DELETE FROM jobs WHERE key = ?", key);
    }
}
