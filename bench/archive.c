/* Gives a stopped controller's database a long history, for bench/scale: copies of the jobs that it
 * has seen finish, under new ids, ending at an even pace over the past year.
 *
 * usage: archive DATABASE RECORDS */
#include <stdio.h>

#include "base/clock.h"
#include "base/text.h"
#include "store/store.h"

enum {
    BATCH_JOBS = 20000,
    SPAN = 365 * DAY,
};

struct archive {
    struct store *store;
    Batch *header;
    VEC(JobRecord *) models;
    struct arena lasting;
};

static void take_batch(void *context, const Batch *batch)
{
    struct archive *archive = context;
    if (batch->counters)
        archive->header = message_copy(&archive->lasting, batch);
}

static void skip_failure(UNUSED void *context, UNUSED job_id id)
{
}

static void take_model(void *context, const JobRecord *record)
{
    struct archive *archive = context;
    vec_push(&archive->models, message_copy(&archive->lasting, record));
}

static JobRecord *copy_ending_at(struct archive *archive, seconds end, struct arena *arena)
{
    const JobRecord *model = archive->models.at[(size_t)random() % archive->models.count];
    JobRecord *job = arena_memdup(arena, model, sizeof *model);
    job->id = archive->header->counters->next_job_id++;
    job->end_time = end;
    job->start_time = end - random() % job->time_limit;
    job->submit_time = job->eligible_time = job->start_time - random() % HOUR;
    return job;
}

static int fill(struct archive *archive, uint64_t records, struct error *err)
{
    Counters *counters = archive->header->counters;
    seconds last = clock_now() - HOUR;
    counters->jobs_retired_until = MAX(counters->jobs_retired_until, last);
    int result = 0;
    for (uint64_t done = 0; done < records && result == 0;) {
        struct arena arena = {0};
        Batch batch = *archive->header;
        for (; done < records && batch.n_jobs < BATCH_JOBS; done++) {
            seconds end = last - (seconds)((records - done) * SPAN / records);
            MESSAGE_APPEND(&arena, &batch, jobs, copy_ending_at(archive, end, &arena));
        }
        result = store_commit(archive->store, &batch, NULL, 0, &arena, err);
        arena_free(&arena);
    }
    return result;
}

static int extend(struct archive *archive, uint64_t records, struct error *err)
{
    struct store_visitor visitor = {
        .batch = take_batch,
        .failure = skip_failure,
        .past_run = take_model,
        .past_runs = BATCH_JOBS,
        .context = archive,
    };
    if (store_load(archive->store, &visitor, err) < 0)
        return -1;
    if (!archive->header || !archive->models.count)
        return fail(err, ERR_NOT_FOUND, "no job has finished yet");
    return fill(archive, records, err);
}

int main(int argc, char **argv)
{
    static struct archive archive;
    uint64_t records;
    if (argc != 3 || !text_to_number(argv[2], JOB_ID_MOST / 2, &records)) {
        fputs("usage: archive DATABASE RECORDS\n", stderr);
        return 2;
    }
    struct error err;
    archive.store = store_open(argv[1], &err);
    int result = archive.store ? extend(&archive, records, &err) : -1;
    if (result < 0)
        fprintf(stderr, "archive: %s\n", err.message);
    store_close(archive.store);
    return result < 0;
}
