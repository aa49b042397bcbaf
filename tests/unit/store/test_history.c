/* Whichever index serves a period, it lists just the jobs that were there in it. */
#include "unit.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "store/store.h"

enum {
    JOBS = 25000, /* several pages */
    USERS = 3,
    DAYS = 60,
    START = 1000 * DAY,
};

static struct {
    char directory[32];
    struct arena arena;
    const char *path;
    struct store *writer, *reader;
    Batch batch;
} history;

/* Times lie within a second of a whole day, so that many fall on each edge. */
static seconds some_days(int most)
{
    return random() % (most + 1) * DAY + random() % 3 - 1;
}

static void open_history(void)
{
    struct error err;
    struct arena *arena = &history.arena;
    snprintf(history.directory, sizeof history.directory, "/tmp/berth-history-XXXXXX");
    assert_non_null(mkdtemp(history.directory));
    history.path = arena_printf(arena, "%s/berth.db", history.directory);
    assert_non_null(history.writer = store_open(history.path, &err));
    assert_non_null(history.reader = store_open_reader(history.path, &err));

    history.batch = (Batch)BATCH__INIT;
    history.batch.counters = MESSAGE_NEW(arena, counters);
    for (job_id id = 1; id <= JOBS; id++) {
        JobRecord *job = MESSAGE_NEW(arena, job_record);
        job->id = id;
        job->uid = (uint32_t)(random() % USERS);
        job->submit_time = START + some_days(DAYS);
        if (id % 50)
            job->end_time = job->submit_time + some_days(id % 5 ? 8 : DAYS);
        MESSAGE_APPEND(arena, &history.batch, jobs, job);
    }
    assert_int_equal(store_commit(history.writer, &history.batch, NULL, 0, arena, &err), 0);
}

static void close_history(void)
{
    store_close(history.reader);
    store_close(history.writer);
    assert_int_equal(unlink(history.path), 0);
    assert_int_equal(rmdir(history.directory), 0);
    arena_free(&history.arena);
}

/* The first job after `id` that the list should have, or 0. It names the first `n_uids` users. */
static job_id next_expected(const ListHistory *list, job_id id)
{
    for (; id < JOBS; id++) {
        const JobRecord *job = history.batch.jobs[id];
        if ((!list->filter->n_uids || job->uid < list->filter->n_uids) &&
            (!job->end_time || job->end_time >= list->since) &&
            (!list->until || job->submit_time <= list->until))
            return job->id;
    }
    return 0;
}

static void check_period(size_t users, seconds since, seconds until)
{
    JobFilter filter = JOB_FILTER__INIT;
    filter.uids = (uint32_t[]){0, 1};
    filter.n_uids = users;
    ListHistory list = LIST_HISTORY__INIT;
    list.filter = &filter;
    list.since = since;
    list.until = until;

    job_id last = 0;
    do {
        struct arena arena = {0};
        struct error err;
        Reply reply = REPLY__INIT;
        assert_int_equal(store_read_history(history.reader, &list, &arena, &reply, &err), 0);
        for (size_t i = 0; i < reply.n_jobs; i++) {
            last = next_expected(&list, last);
            assert_int_equal(reply.jobs[i]->id, last);
        }
        list.page = reply.next_page;
        arena_free(&arena);
    } while (list.page);
    assert_int_not_equal(last, 0);
    assert_int_equal(next_expected(&list, last), 0);
}

TEST(a_period_has_its_jobs_however_long_they_took)
{
    open_history();
    for (int round = 0; round < SOME_SEEDS(30); round++) {
        seconds since = START + DAY + some_days(DAYS);
        check_period((size_t)round % 3, since, since + 1 + some_days(7));
    }
    static const seconds ends[] = {0, START + DAYS / 2 * DAY, FOREVER - 1, INT64_MAX};
    for (size_t i = 0; i < ARRAY_LEN(ends); i++)
        check_period(i % 2 * 2, 0, ends[i]);
    close_history();
}
