#include "core/lessons.h"

#include "core/admit.h"
#include "core/jobs.h"

struct lesson {
    struct spec *spec;
    const struct owner *owner;
    seconds run_time;
};

void lessons_add(struct core *core, struct spec *spec, const struct owner *owner, seconds run_time)
{
    if (!core->lessons)
        core->lessons = NEW_ARRAY(struct lesson, CORE_LESSONS);
    struct lesson *lesson = &core->lessons[core->lesson_count++ % CORE_LESSONS];
    spec->references++;
    if (lesson->spec)
        spec_release(lesson->spec);
    *lesson = (struct lesson){spec, owner, run_time};
}

void lessons_teach(struct core *core)
{
    struct arena arena = {0};
    size_t count = core->lesson_count;
    for (size_t i = count - MIN(count, (size_t)CORE_LESSONS); i < count; i++) {
        const struct lesson *lesson = &core->lessons[i % CORE_LESSONS];
        const JobSpec *spec = spec_unpack(lesson->spec, &arena);
        struct job job = admit_stand_in(core, lesson->owner, spec);
        sched_adopt(core->sched, &job, spec);
        sched_recall(core->sched, &job, lesson->run_time);
        sched_forget(core->sched, &job);
        arena_reset(&arena);
    }
    arena_free(&arena);
}

void core_restore_run(struct core *core, const JobRecord *record)
{
    JobSpec *message;
    struct spec *spec = spec_from_bytes(record->spec, &core->scratch, &message);
    if (spec && record->n_grants)
        lessons_add(core, spec,
                    owner_intern(core, record->uid, record->gid, record->user, record->account),
                    record->end_time - record->start_time);
    if (spec)
        spec_release(spec);
    arena_reset(&core->scratch);
}

void lessons_free(struct core *core)
{
    for (size_t i = 0; i < MIN(core->lesson_count, (size_t)CORE_LESSONS); i++)
        spec_release(core->lessons[i].spec);
    free(core->lessons);
}
