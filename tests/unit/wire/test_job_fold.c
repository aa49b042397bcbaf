#include "unit.h"

#include "wire/job_fold.h"

static JobRecord *numbered_job(uint32_t id, struct arena *arena)
{
    static const char *const names[] = {"train", "train", "eval", "", "train"};
    JobRecord *job = MESSAGE_NEW(arena, job_record);
    job->id = id;
    job->name = names[id % ARRAY_LEN(names)];
    job->array_task = id % 3;
    job->submit_time = 1000 + id;
    job->start_time = id % 2 ? 5000 - id : 0;
    job->uid = id / 20;
    MESSAGE_APPEND(arena, job, parts, MESSAGE_NEW(arena, part_totals));
    job->parts[0]->partitions = arena_strdup(arena, id % 7 ? "main" : "gpu");
    return job;
}

TEST(a_folded_listing_is_shorter_and_unfolds_to_the_same_jobs)
{
    struct arena arena = {0};
    Reply folded = REPLY__INIT, plain = REPLY__INIT;
    for (uint32_t id = 1; id <= 100; id++) {
        job_fold(&folded, numbered_job(id, &arena), &arena);
        MESSAGE_APPEND(&arena, &plain, jobs, numbered_job(id, &arena));
    }
    assert_in_range(folded.n_jobs, 5, 60);

    ProtobufCBinaryData sent = message_pack(&arena, &folded);
    Reply *received = MESSAGE_UNPACK(&arena, reply, sent.data, sent.len);
    job_unfold(received, &arena);
    ProtobufCBinaryData got = message_pack(&arena, received), wanted = message_pack(&arena, &plain);
    assert_int_equal(got.len, wanted.len);
    assert_memory_equal(got.data, wanted.data, wanted.len);
    arena_free(&arena);
}
