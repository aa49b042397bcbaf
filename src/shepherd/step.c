#include "shepherd/step.h"

#include <unistd.h>

#include "base/hostlist.h"
#include "base/text.h"
#include "model/message.h"
#include "model/pattern.h"
#include "shepherd/seating.h"
#include "wire/job_variables.h"

/* Fills `places` with the first `count` places at which the list has this node. */
static int find_self(const struct step *step, const char *nodelist, uint32_t *places, size_t count,
                     struct error *err)
{
    struct arena scratch = {0};
    string_vec names = {0};
    int result = hostlist_expand(&scratch, nodelist, HOSTLIST_MOST_NAMES, &names, err);
    for (uint32_t i = 0; i < names.count && count; i++)
        if (text_equal(names.at[i], step->charge->node->record->name)) {
            *places++ = i;
            count--;
        }
    vec_free(&names);
    arena_free(&scratch);
    return result == 0 && count ? fail(err, ERR_INVALID, "the launch leaves this node out")
                                : result;
}

/* Fills in the ranks of a component's tasks, which lie on the node of that index in its layout. */
static int lay_out(struct step *view, const Layout *layout, uint32_t node, uint32_t *ranks,
                   struct arena *arena, struct error *err)
{
    const Part *part = view->request->part;
    if (!part || node >= layout->n_tasks || !layout->tasks[node] ||
        layout->tasks[node] > view->task_count - view->first_peer)
        return fail(err, ERR_INVALID, "the launch gives this node no tasks");
    view->peer_count = layout->tasks[node];
    bool is_own = *part->distribution;
    const char *distribution = is_own ? part->distribution : view->job_part->distribution;
    if (distribution_parse(distribution, &view->distribution, err) < 0)
        return -1;

    if (!is_own || !view->distribution.is_arbitrary)
        ranks_of_node(layout->tasks, layout->n_tasks, view->distribution.plane, node, ranks);
    else if (find_self(view, part->nodelist, ranks, view->peer_count, err) < 0)
        return -1;
    for (uint32_t i = 0; i < view->peer_count; i++)
        ranks[i] += view->first_rank;
    if (view->request->interactive || view->request->copy)
        return 0;
    view->seating = ARENA_NEW(arena, struct seating);
    return seating_plan(view->seating, view, arena, err);
}

/* Makes `view`, a copy of the whole step, that of its component `index`. */
static int narrow(struct step *view, size_t index, struct arena *arena, struct error *err)
{
    const StepShare *share = view->launch->shares[index];
    size_t part = share->step_grant->part;
    if (index > view->request->n_followers || !share->job_grant || part >= view->spec->n_parts ||
        part >= view->launch->n_job_layouts)
        return fail(err, ERR_INVALID, "the launch is incomplete");

    const StepSpec *own = index ? view->request->followers[index - 1] : view->request;
    Launch *launch = arena_memdup(arena, view->launch, sizeof *launch);
    launch->step = arena_memdup(arena, view->request, sizeof *launch->step);
    launch->step->part = own->part;
    view->process = launch->step->process = own->process;
    view->grant = launch->step_grant = share->step_grant;
    launch->job_grant = share->job_grant;
    view->launch = launch;
    view->request = launch->step;
    view->job_part = view->spec->parts[part];
    view->job_layout = launch->job_layouts[part];
    return 0;
}

static int open_components(struct step *step, uint32_t *ranks, struct step *views,
                           struct arena *arena, struct error *err)
{
    const Launch *launch = step->launch;
    uint32_t first_rank = 0, first_peer = 0;
    for (size_t k = 0; k < launch->n_shares; k++) {
        const Layout *layout = launch->shares[k]->layout;
        if (!layout)
            return fail(err, ERR_INVALID, "the launch is incomplete");
        if (launch->shares[k]->step_grant) {
            struct step *view = &views[step->component_count++];
            uint32_t node = 0;
            *view = *step;
            view->component = (uint32_t)k;
            view->first_rank = first_rank;
            view->first_peer = first_peer;
            if (narrow(view, k, arena, err) < 0 ||
                find_self(step, layout->nodelist, &node, 1, err) < 0 ||
                lay_out(view, layout, node, ranks + first_peer, arena, err) < 0)
                return -1;
            first_peer += view->peer_count;
        }
        first_rank += (uint32_t)layout_task_total(layout);
    }
    return first_peer == step->task_count ? 0 : fail(err, ERR_INVALID, "the launch is incomplete");
}

static int open_tasks(struct step *step, struct arena *arena, struct error *err)
{
    const Launch *launch = step->launch;
    const Layout *layout = launch->step_layout;
    if (step->request && (!layout || launch->node_index >= layout->n_tasks))
        return fail(err, ERR_INVALID, "the launch gives this node no tasks");
    step->task_count = step->request ? layout->tasks[launch->node_index] : 1;
    uint32_t *ranks = ARENA_ARRAY(arena, uint32_t, step->task_count);
    struct step *views = ARENA_ARRAY(arena, struct step, launch->n_shares + 1);
    step->ranks = ranks;
    step->components = views;
    if (step->request && launch->n_shares)
        return open_components(step, ranks, views, arena, err);

    step->component_count = 1;
    views[0] = *step;
    views[0].peer_count = 1;
    return step->request ? lay_out(views, layout, launch->node_index, ranks, arena, err) : 0;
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
    return open_tasks(step, arena, err);
}

void step_close(struct step *step)
{
    for (size_t i = 0; i < step->component_count; i++)
        if (step->components[i].seating)
            seating_free(step->components[i].seating);
    step->component_count = 0;
}

const struct step *step_seen_by(const struct step *step, uint32_t task)
{
    const struct step *view = step->components;
    while (task >= view->first_peer + view->peer_count)
        view++;
    return view;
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
    return (struct destination){TO_FILE, arena_take(arena, &path)};
}

struct destination step_destination(const struct step *step, uint32_t task, int fd,
                                    struct arena *arena)
{
    step = step_seen_by(step, task);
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
