#include "core/budgets.h"

#include "core/admit.h"
#include "core/finish.h"
#include "core/jobs.h"
#include "core/outbox.h"
#include "core/run.h"
#include "model/breach.h"

int budgets_admit(struct core *core, const struct owner *owner, const JobSpec *spec, uint32_t tasks,
                  const struct job *replaced, struct error *err)
{
    struct job job = admit_stand_in(core, owner, spec);
    sched_adopt(core->sched, &job, spec);
    int result = sched_admit_count(core->sched, &job, tasks, replaced, err);
    sched_forget(core->sched, &job);
    return result;
}

void budgets_enforce(struct core *core)
{
    struct arena arena = {0};
    spent_vec all = {0};
    sched_list_spent(core->sched, &arena, &all);
    vec_each (spent, &all) {
        struct entry *entry = CONTAINER_OF(spent->job, struct entry, job);
        if (!job_is_running(entry))
            continue;
        struct buf cause = {0};
        breach_describe(&cause, spent->breach);
        outbox_log(core, "job %u is ended: %s", entry->job.id, buf_text(&cause));
        run_set_failure(entry, buf_text(&cause));
        buf_free(&cause);
        finish_job(core, entry, JOB_STATE__TIMEOUT, REASON__TIME_LIMIT);
    }
    if (all.count)
        core_settle(core);
    vec_free(&all);
    arena_free(&arena);
}
