#include "shepherd/step.h"

#include <unistd.h>

#include "base/text.h"
#include "model/message.h"
#include "model/pattern.h"
#include "model/ranks.h"

static int lay_out(struct step *step, struct arena *arena, struct error *err)
{
    const Layout *layout = step->launch->step_layout;
    uint32_t node = step->launch->node_index, plane;
    if (!layout || node >= layout->n_tasks || !layout->tasks[node])
        return fail(err, ERR_INVALID, "the launch gives this node no tasks");

    const Part *part = step->request->part;
    bool own = part && *part->distribution;
    if (distribution_parse(own ? part->distribution : step->job_part->distribution, &plane, err) <
        0)
        return -1;
    uint32_t *ranks = ARENA_ARRAY(arena, uint32_t, layout->tasks[node]);
    ranks_of_node(layout->tasks, layout->n_tasks, plane, node, ranks);
    step->ranks = ranks;
    step->task_count = layout->tasks[node];
    return 0;
}

int step_open(struct step *step, const Charge *charge, const char *mark, struct arena *arena,
              struct error *err)
{
    const Launch *launch = charge->launch;
    const JobRecord *job = launch->job;
    const JobSpec *spec =
        job ? MESSAGE_UNPACK(arena, job_spec, job->spec.data, job->spec.len) : NULL;
    *step =
        (struct step){.charge = charge, .launch = launch, .job = job, .spec = spec, .mark = mark};
    if (!spec || !launch->job_grant || !charge->payload || !charge->node || !charge->node->record)
        return fail(err, ERR_INVALID, "the launch is incomplete");

    size_t part = launch->job_grant->part;
    step->request = launch->step;
    step->process = launch->step ? launch->step->process : spec->process;
    step->grant = launch->step ? launch->step_grant : launch->job_grant;
    if (part >= spec->n_parts || part >= launch->n_job_layouts || !step->process || !step->grant)
        return fail(err, ERR_INVALID, "the launch is incomplete");
    step->job_part = spec->parts[part];
    step->job_layout = launch->job_layouts[part];

    if (step->request)
        return lay_out(step, arena, err);
    step->task_count = 1;
    step->ranks = ARENA_NEW(arena, uint32_t);
    return 0;
}

static struct destination file_destination(const struct step *step, uint32_t task,
                                           const char *pattern, struct arena *arena)
{
    struct pattern_context context = {
        .job = step->job,
        .node = step->charge->node->record->name,
        .step = step->launch->key->step,
        .node_index = step->launch->node_index,
        .task = step->ranks[task],
    };
    struct buf path = {0};
    pattern_expand(&path, pattern, step->process->work_dir, &context);
    struct destination file = {TO_FILE, arena_strdup(arena, buf_text(&path))};
    buf_free(&path);
    return file;
}

struct destination step_destination(const struct step *step, uint32_t task, int fd,
                                    struct arena *arena)
{
    const Process *process = step->process;
    const char *const patterns[] = {process->input, process->output, process->error};
    const char *pattern = patterns[fd];
    struct redirect redirect = redirect_parse(pattern);

    if (fd == STDERR_FILENO && (error_follows_output(process) || (!step->request && !*pattern)))
        return (struct destination){.kind = TO_OUTPUT};
    if (redirect.kind == REDIRECT_NONE || (!step->request && fd == STDIN_FILENO && !*pattern))
        return (struct destination){.kind = TO_NOWHERE};
    if (!step->request)
        return file_destination(step, task, *pattern ? pattern : pattern_default_output(step->job),
                                arena);
    if (redirect.kind == REDIRECT_NODE_FILE)
        return file_destination(step, task, pattern, arena);
    return (struct destination){
        .kind = redirect_reaches_srun(redirect, step->ranks[task]) ? TO_SRUN : TO_NOWHERE};
}

/* The first task opens its files before the others start, so none empties what another wrote. */
bool step_truncates(const struct step *step, uint32_t task, const char *path, struct arena *arena)
{
    if (!open_mode_truncates(step->process->open_mode, step->job->attempt))
        return false;
    for (int fd = STDOUT_FILENO; task > 0 && fd <= STDERR_FILENO; fd++) {
        struct destination first = step_destination(step, 0, fd, arena);
        if (first.kind == TO_FILE && text_equal(first.path, path))
            return false;
    }
    return true;
}
