/* Specs that are kept as their differences from an earlier one. */
#include "unit.h"

#include "core/spec.h"

static JobSpec *job_named(struct arena *arena, const char *name, const char *comment)
{
    JobSpec *job = MESSAGE_NEW(arena, job_spec);
    MESSAGE_APPEND(arena, job, parts, MESSAGE_NEW(arena, part));
    job->name = name;
    job->comment = comment;
    return job;
}

TEST(like_jobs_are_condensed_and_outlive_their_model)
{
    static const char *const projects[] = {
        "fine-tune the small vision model on the spring survey, with a cosine schedule",
        "PARSE 90 MILLION WEB PAGES; KEEP WHAT HAS TABLES; WRITE ONE SHARD FOR EACH DAY"};
    struct core core = {0};
    struct arena arena = {0};
    JobSpec *jobs[6];
    struct spec *specs[ARRAY_LEN(jobs)];
    for (size_t i = 0; i < ARRAY_LEN(jobs); i++) {
        jobs[i] = job_named(&arena, arena_printf(&arena, "run-%zu", i), projects[i / 3]);
        specs[i] = spec_condense(&core, 1000, spec_create(jobs[i]));
        assert_ptr_equal(specs[i]->model, i % 3 ? specs[i - i % 3] : NULL);
    }
    spec_models_free(&core);
    for (size_t i = 0; i < ARRAY_LEN(jobs); i++) {
        assert_string_equal(specs[i]->name, jobs[i]->name);
        assert_true(message_equal(spec_unpack(specs[i], &arena), jobs[i]));
        spec_release(specs[i]);
    }
    arena_free(&core.scratch);
    arena_free(&arena);
}
