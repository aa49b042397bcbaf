/* What runs around a job's attempt, one stage after another: PrologSlurmctld, Prolog on every node,
 * the job, Epilog on every node. The job holds its resources throughout. EpilogSlurmctld follows.
 */
#include "core/hooks/state.h"

#include "core/describe.h"
#include "core/finish.h"
#include "core/jobs.h"
#include "core/nodes.h"
#include "core/outbox.h"
#include "core/run.h"
#include "core/watch.h"

enum {
    /* PrologSlurmctld has no node to drain, so nothing else would stop a job that fails it. */
    ATTEMPTS_BEFORE_HOLD = 3
};

/* The stage that a job is waiting for. */
struct gate {
    job_id job;
    Errand__Kind kind;
    uint32_t pending;
};

static const struct {
    const char *key, *context;
} stages[] = {
    [ERRAND__KIND__CONTROLLER_PROLOG] = {"PrologSlurmctld", "prolog_slurmctld"},
    [ERRAND__KIND__CONTROLLER_EPILOG] = {"EpilogSlurmctld", "epilog_slurmctld"},
    [ERRAND__KIND__PROLOG] = {"Prolog", "prolog_slurmd"},
    [ERRAND__KIND__EPILOG] = {"Epilog", "epilog_slurmd"},
};

static struct gate *gate_find(const struct core *core, job_id job)
{
    return core->hooks->gates.count ? map_get(&core->hooks->gates, &job, sizeof job) : NULL;
}

static void gate_remove(struct core *core, job_id job)
{
    if (gate_find(core, job))
        free(map_remove(&core->hooks->gates, &job, sizeof job));
}

static struct gate *gate_of(struct core *core, job_id job, Errand__Kind kind)
{
    struct gate *gate = gate_find(core, job);
    if (!gate) {
        gate = NEW(struct gate);
        gate->job = job;
        map_put(&core->hooks->gates, &gate->job, sizeof job, gate);
    }
    gate->kind = kind;
    return gate;
}

void prologs_recall(struct core *core, job_id job, Errand__Kind kind)
{
    gate_of(core, job, kind)->pending++;
}

/* ---- Starting a stage ---- */

static Hook *stage_hook(struct core *core, Errand__Kind kind, const char *program,
                        const struct entry *entry, const JobRecord *record)
{
    const char *title = arena_printf(&core->scratch, "%s of job %u", stages[kind].key, record->id);
    Hook *hook = hook_new(core, title, program, hooks_of(core)->time_limit);
    hook->is_pattern = true;
    hook_set(core, hook, "SLURM_SCRIPT_CONTEXT", "%s", stages[kind].context);
    hook_describe_job(core, hook, entry, record);
    return hook;
}

static void run_on_controller(struct core *core, Errand__Kind kind, const char *program,
                              const struct entry *entry, const JobRecord *record, job_id waiter)
{
    Hook *hook = stage_hook(core, kind, program, entry, record);
    hook_give_to_controller(core, hook);
    errand_add(core, kind, hook, NULL, waiter);
}

/* No job may start without its prolog, but one may end before a troubled node's epilog does. */
static bool is_waited_for(const struct host *host, Errand__Kind kind)
{
    if (host->record->down && !host->link)
        return false;
    return kind == ERRAND__KIND__PROLOG || (!host->stale.count && !host->chores);
}

/* Returns whether the job has any node to wait for. */
static bool run_on_nodes(struct core *core, Errand__Kind kind, const char *program,
                         const struct entry *entry)
{
    const JobRecord *record = describe_job(core, entry, WITH_GRANTS, &core->scratch);
    Hook *common = stage_hook(core, kind, program, entry, record);
    common->serial = hooks_of(core)->serial;
    struct gate *gate = gate_of(core, entry->job.id, kind);
    struct bitset nodes = {0}; /* two parts of a job may share one */
    vec_each (grant, &entry->job.allocation->grants)
        bitset_add(&nodes, grant->node);
    bitset_each (index, &nodes) {
        struct host *host = core->hosts.at[index];
        bool waits = is_waited_for(host, kind);
        Hook *hook = arena_memdup(&core->scratch, common, sizeof *common);
        hook->n_environment = 0;
        hook->environment = NULL;
        for (size_t i = 0; i < common->n_environment; i++)
            MESSAGE_APPEND(&core->scratch, hook, environment, common->environment[i]);
        hook_describe_node(core, hook, host, record);
        errand_add(core, kind, hook, host, waits ? entry->job.id : 0);
        gate->pending += waits;
    }
    bitset_free(&nodes);
    return gate->pending;
}

static bool run_prologs(struct core *core, const struct entry *entry)
{
    const char *program = hooks_of(core)->prolog;
    if (program && run_on_nodes(core, ERRAND__KIND__PROLOG, program, entry))
        return true;
    gate_remove(core, entry->job.id);
    return false;
}

bool hooks_delay_start(struct core *core, struct entry *entry)
{
    const char *program = hooks_of(core)->controller_prolog;
    mail_job_started(core, entry);
    if (program) {
        gate_of(core, entry->job.id, ERRAND__KIND__CONTROLLER_PROLOG)->pending++;
        run_on_controller(core, ERRAND__KIND__CONTROLLER_PROLOG, program, entry,
                          describe_job(core, entry, 0, &core->scratch), entry->job.id);
    } else if (!run_prologs(core, entry)) {
        return false;
    }
    entry->reason = REASON__PROLOG;
    return true;
}

bool hooks_are_preparing(const struct core *core, const struct entry *entry)
{
    return job_is_running(entry) && gate_find(core, entry->job.id);
}

/* A prolog that has started is left to end: the site's scripts need not expect to be cut short. */
bool hooks_delay_end(struct core *core, struct entry *entry)
{
    struct gate *gate = gate_find(core, entry->job.id);
    if (gate && gate->kind == ERRAND__KIND__CONTROLLER_PROLOG)
        gate->pending -= errands_abandon(core, entry->job.id, NULL);
    if (gate && (gate->pending || gate->kind == ERRAND__KIND__EPILOG))
        return gate->pending;
    const char *program = hooks_of(core)->epilog;
    return program && run_on_nodes(core, ERRAND__KIND__EPILOG, program, entry);
}

void prologs_job_ended(struct core *core, const struct entry *entry, const JobRecord *record)
{
    const char *program = hooks_of(core)->controller_epilog;
    /* Only a job whose nodes have left the configuration ends with errands pending. */
    const struct gate *gate = gate_find(core, entry->job.id);
    for (size_t i = 0; gate && gate->pending && i < record->n_grants; i++)
        errands_abandon(core, entry->job.id, host_find(core, record->grants[i]->node));
    gate_remove(core, entry->job.id);
    if (program)
        run_on_controller(core, ERRAND__KIND__CONTROLLER_EPILOG, program, entry, record, 0);
}

/* ---- Ending one ---- */

/* For a job that still runs, and waits for no errand. */
static void advance(struct core *core, struct entry *entry, const struct gate *gate)
{
    if (gate->kind == ERRAND__KIND__CONTROLLER_PROLOG && run_prologs(core, entry))
        return;
    gate_remove(core, entry->job.id);
    entry->reason = REASON__NONE;
    run_release(core, entry);
}

void hooks_node_lost(struct core *core, struct entry *entry, struct host *host)
{
    struct gate *gate = gate_find(core, entry->job.id);
    if (!gate)
        return;
    gate->pending -= errands_abandon(core, entry->job.id, host);
    if (!gate->pending && job_is_running(entry))
        advance(core, entry, gate);
}

/* Held, since a job that is itself the cause would drain one node after another. */
static bool is_held_after(const struct core *core, const struct entry *entry, Errand__Kind kind)
{
    if (kind == ERRAND__KIND__CONTROLLER_PROLOG)
        return entry->attempt + 1 >= ATTEMPTS_BEFORE_HOLD;
    return !hooks_of(core)->no_hold_on_failure;
}

static void turn_back(struct core *core, struct entry *entry, Errand__Kind kind, const char *reason)
{
    run_set_failure(entry, reason);
    if (spec_unpack(entry->spec, &core->scratch)->requeue != JOB_SPEC__REQUEUE__YES) {
        entry->run->exit_code = 1;
        finish_job(core, entry, JOB_STATE__FAILED, REASON__LAUNCH_FAILURE);
        return;
    }
    if (is_held_after(core, entry, kind))
        entry->hold = JOB_RECORD__HOLD__BY_OPERATOR;
    finish_requeue(core, entry);
}

void prologs_take_result(struct core *core, Errand__Kind kind, job_id job, struct host *host,
                         const char *failure)
{
    if ((size_t)kind >= ARRAY_LEN(stages) || !stages[kind].key)
        return;
    const char *reason = arena_printf(&core->scratch, "%s error: %s", stages[kind].key, failure);
    if (*failure && host)
        host_drain(core, host, reason);

    struct entry *entry = job_find(core, job);
    struct gate *gate = gate_find(core, job);
    if (!gate || gate->kind != kind || !gate->pending || !entry || !entry->run)
        return;
    gate->pending--;
    if (!job_is_running(entry)) {
        finish_if_quiet(core, entry);
    } else if (*failure) {
        turn_back(core, entry, kind, reason);
        watch_job_moved(core, entry);
    } else if (!gate->pending) {
        advance(core, entry, gate);
    }
}
