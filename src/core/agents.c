/* What agents report. A Hello lists all that a node holds, and is answered with whatever orders
 * make that agree with what the controller has stored. */
#include <signal.h>

#include "base/text.h"
#include "core/finish.h"
#include "core/hardware.h"
#include "core/hooks/hooks.h"
#include "core/jobs.h"
#include "core/labels.h"
#include "core/nodes.h"
#include "core/orders.h"
#include "core/outbox.h"
#include "core/run.h"
#include "core/steps/step.h"

/* A host speaks only of its own share of a step, and only once. */
static void take_result(struct core *core, struct host *host, const StepResult *result)
{
    const StepKey *key = result->key;
    struct entry *entry = job_find(core, key->job);
    if (!entry || !entry->run || entry->job.id != key->job || entry->attempt != key->attempt)
        return;
    /* Or it would take every waiting job in turn, and fail each at once. */
    if (result->cause == STEP_RESULT__CAUSE__NODE_FAULT)
        host_drain(core, host,
                   arena_printf(&core->scratch, "Cannot start jobs: %s", result->failure));
    if (key->step == STEP_SCRIPT) {
        if (entry->run->script_running && run_first_host(core, entry) == host)
            finish_script_ended(core, entry, result);
        return;
    }
    struct step *step = step_find(entry, key);
    int grant = step ? step_pending_on(step, host) : -1;
    if (grant >= 0)
        step_result(core, step, (uint32_t)grant, result);
}

void core_step_ended(struct core *core, const char *name, const StepResult *result)
{
    if (result->key && result->key->step == STEP_HOOK && !core->frozen) {
        hooks_take_result(core, name, result);
        core_settle(core);
        return;
    }
    struct host *host = host_of_agent(core, name);
    if (!host || !host->link || !result->key || core->frozen)
        return;
    take_result(core, host, result);
    if (host->stale.count)
        host_drop_stale(core, host, result->key);
    order_forget(core, host, *result->key);
    core_settle(core);
}

void core_heartbeat(struct core *core, const char *name, const NodeStatus *status)
{
    struct host *host = host_of_agent(core, name);
    if (!host || !host->link)
        return;
    host_heard(core, host);
    host_set_status(host, status);
    hardware_follow_status(core, host);
}

void core_link_lost(struct core *core, peer_id link, const char *name)
{
    hooks_link_lost(core, link, name);
    struct host *host = host_of_agent(core, name);
    if (!host || host->link != link)
        return;
    host->link = 0;
    host_refresh(core, host);
}

/* ---- Hello ---- */

static void note_return(struct core *core, struct host *host, const char *address,
                        const Hello *hello)
{
    NodeRecord draft = *host->record;
    uint32_t policy = settings_of(core)->return_to_service;
    bool returns = draft.down && policy >= (draft.down_for_silence ? 1U : 2U) &&
                   (draft.down_for_silence || !text_equal(draft.boot_id, hello->boot_id));
    if (returns) {
        outbox_log(core, "node %s is back in service", draft.name);
        draft.down = draft.down_for_silence = false;
        if (!draft.drain)
            node_clear_reason(&draft);
    }
    /* The configuration may name a faster network than the one that the agent dialled from. */
    if (*host->node->address && !core->options.trust_every_host)
        address = host->node->address;
    if (returns || !text_equal(draft.boot_id, hello->boot_id) ||
        !text_equal(draft.address, address) || draft.port != hello->port) {
        draft.boot_id = hello->boot_id;
        draft.address = address;
        draft.port = hello->port;
        host_set_record(core, host, &draft);
    }
}

/* Orders that were sent before may or may not have arrived, so each is given again. */
static void remind(struct core *core, struct host *host, const StepKey *key, bool is_there)
{
    struct entry *entry = job_find(core, key->job);
    struct step *step = key->step == STEP_SCRIPT ? NULL : step_find(entry, key);
    if (step ? step->record->state != JOB_STATE__RUNNING : !job_is_running(entry))
        order_terminate(core, host, *key, finish_why(entry));
    else if (is_there)
        order_retime(core, host, *key, entry);
    else if (step)
        step_launch_on(core, step, (uint32_t)step_pending_on(step, host));
    else
        run_launch_script(core, entry);
}

static int compare_keys(const void *left, const void *right)
{
    const StepKey *a = left, *b = right;
    if (a->job != b->job)
        return COMPARE(a->job, b->job);
    return a->attempt != b->attempt ? COMPARE(a->attempt, b->attempt) : COMPARE(a->step, b->step);
}

static void reconcile(struct core *core, struct host *host, StepKey *const *running, size_t count)
{
    key_vec expected = {0};
    struct bitset found = {0};
    host_list_steps(core, host, &expected);
    vec_reserve(&expected, 0);
    vec_sort(&expected, compare_keys);
    for (size_t i = 0; i < count; i++) {
        const StepKey *known =
            bsearch(running[i], expected.at, expected.count, sizeof *known, compare_keys);
        if (known) {
            bitset_add(&found, (size_t)(known - expected.at));
        } else if (running[i]->step != STEP_HOOK) {
            outbox_log(core, "node %s still runs a stale attempt of job %u, which will be killed",
                       host->node->name, running[i]->job);
            host_add_stale(core, host, *running[i]);
        }
    }
    for (size_t i = 0; i < expected.count; i++)
        remind(core, host, &expected.at[i], bitset_has(&found, i));
    bitset_free(&found);
    vec_free(&expected);
}

static void evict_tenants(struct core *core, const struct host *host, const Hello *hello)
{
    for (size_t i = 0; i < hello->n_tenants; i++) {
        const StepKey *key = hello->tenants[i];
        const struct entry *entry = job_find(core, key->job);
        if (!entry || !entry->run || entry->attempt != key->attempt)
            order_vacate(core, host, *key);
    }
}

/* A host that shuts down signals every process, and its next agent finds those results. */
static bool was_killed(const StepResult *result)
{
    return result->cause == STEP_RESULT__CAUSE__TERMINATED ||
           (result->cause == STEP_RESULT__CAUSE__EXITED &&
            (result->exit_signal == SIGTERM || result->exit_signal == SIGKILL ||
             result->exit_signal == SIGHUP));
}

static void take_inventory(struct core *core, struct host *host, peer_id link, const Hello *hello)
{
    /* What an agent holds from another incarnation it kills by itself, on reading the Welcome. */
    bool is_ours = hello->incarnation == core->options.incarnation;
    bool rebooted = *host->record->boot_id && !text_equal(host->record->boot_id, hello->boot_id);
    for (size_t i = 0; is_ours && i < hello->n_ended; i++)
        if (hello->ended[i]->key && !(rebooted && was_killed(hello->ended[i])))
            take_result(core, host, hello->ended[i]);
    if (rebooted) {
        if (host->jobs.count)
            outbox_log(core, "node %s has restarted, and its jobs are lost", host->node->name);
        host_lose_jobs(core, host);
    }

    host->link = link;
    host->linked_at = core->now;
    host->stale.count = 0;
    for (size_t i = 0; is_ours && i < hello->n_ended; i++)
        if (hello->ended[i]->key && hello->ended[i]->key->step != STEP_HOOK)
            order_forget(core, host, *hello->ended[i]->key);
    reconcile(core, host, hello->running, is_ours ? hello->n_running : 0);
    evict_tenants(core, host, hello);
}

void core_hello(struct core *core, peer_id link, const char *name, const char *address,
                const Hello *hello)
{
    hooks_link_lost(core, 0, name);
    struct host *host = host_of_agent(core, name);
    if (host && !core->frozen)
        hardware_take_survey(core, host, hello->survey);
    order_welcome(core, link, host);
    if (host && !core->frozen) {
        if (host->link != link)
            outbox_effect(core, EFFECT_DROP_LINK, host->link, NULL, 0);
        host->link = 0; /* no order goes out until it is known what the node holds */
        take_inventory(core, host, link, hello);
        labels_take_facts(core, host, hello);
        note_return(core, host, address, hello);
        host_set_status(host, hello->status);
        host_heard(core, host);
        host_refresh(core, host);
    }
    if (!core->frozen)
        hooks_greet(core, link, name, hello);
    core_settle(core);
}
