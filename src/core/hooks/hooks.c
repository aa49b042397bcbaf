/* Passes each event on to those that it concerns. */
#include "core/hooks/state.h"

#include "base/text.h"
#include "core/nodes.h"

void hooks_create(struct core *core)
{
    core->hooks = NEW(struct hooks);
}

void hooks_destroy(struct core *core)
{
    struct hooks *hooks = core->hooks;
    errands_free(core);
    mail_free(core);
    triggers_free(core);
    map_each (gate, &hooks->gates)
        free(gate->value);
    map_free(&hooks->gates);
    timer_set(core, &hooks->health, FOREVER);
    free(hooks);
}

bool hooks_restore(struct core *core, const Entry *entry)
{
    if (text_equal(entry->family, ERRAND_FAMILY))
        errand_restore(core, entry);
    else if (text_equal(entry->family, MAIL_FAMILY))
        mail_restore(core, entry);
    else if (text_equal(entry->family, TRIGGER_FAMILY))
        trigger_restore(core, entry);
    else
        return false;
    return true;
}

void hooks_follow_cluster(struct core *core)
{
    errands_follow_cluster(core);
    health_follow_cluster(core);
    triggers_follow_cluster(core);
}

void hooks_store(struct core *core)
{
    triggers_store(core);
}

const struct hook_settings *hooks_of(const struct core *core)
{
    static const struct hook_settings none = {.time_limit = HOUR};
    return core->options.runs_hooks ? &settings_of(core)->hooks : &none;
}

static const char *or_empty(const char *program)
{
    return program ? program : "";
}

void hooks_describe_tasks(const struct core *core, Launch *launch)
{
    const struct hook_settings *settings = hooks_of(core);
    launch->task_prolog = or_empty(settings->task_prolog);
    launch->task_epilog = or_empty(settings->task_epilog);
    launch->task_hook_limit = settings->time_limit;
}

SrunHooks *hooks_for_srun(struct core *core)
{
    const struct hook_settings *settings = hooks_of(core);
    if (!settings->srun_prolog && !settings->srun_epilog)
        return NULL;
    SrunHooks *hooks = MESSAGE_NEW(&core->scratch, srun_hooks);
    hooks->prolog = or_empty(settings->srun_prolog);
    hooks->epilog = or_empty(settings->srun_epilog);
    hooks->time_limit = settings->time_limit;
    return hooks;
}

void hooks_job_timed(struct core *core, const struct entry *entry)
{
    mail_job_timed(core, entry);
    triggers_job_timed(core, entry);
}

void hooks_job_ended(struct core *core, const struct entry *entry, const JobRecord *record,
                     bool ran)
{
    if (ran)
        prologs_job_ended(core, entry, record);
    mail_job_ended(core, entry, record);
    triggers_job_ended(core, record);
    for (size_t i = 0; i < record->n_grants; i++) {
        struct host *host = host_find(core, record->grants[i]->node);
        if (host)
            triggers_host_changed(core, host);
    }
}

void hooks_host_changed(struct core *core, struct host *host)
{
    if (host->chores)
        errands_start_chore(core, host);
    triggers_host_changed(core, host);
}

void hooks_greet(struct core *core, peer_id link, const char *name, const Hello *hello)
{
    struct host *host = host_of_agent(core, name);
    errands_greet(core, link, name, hello);
    if (host)
        health_check(core, host);
}
