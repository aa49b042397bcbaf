#include "core/orders.h"

#include "core/controllers.h"
#include "core/describe.h"
#include "core/jobs.h"
#include "core/outbox.h"
#include "core/run.h"

enum {
    HEARTBEATS_IN_TIMEOUT = 4,
    LONGEST_HEARTBEAT = 30,
};

#define ORDER(which, ...)                                                                          \
    (&(Order){.base = PROTOBUF_C_MESSAGE_INIT(&order__descriptor),                                 \
              .body_case = ORDER__BODY_##which,                                                    \
              __VA_ARGS__})

/* Several parts of a job may share the node, and then they share its cgroup there. */
static void list_own_grants(struct core *core, const struct host *host, JobRecord *job)
{
    job->grants = NULL;
    job->n_grants = 0;
    vec_each (grant, &job_find(core, job->id)->job.allocation->grants)
        if (grant->node == host->node->index)
            MESSAGE_APPEND(&core->scratch, job, grants,
                           grant_to_record(grant, core->cluster, &core->scratch));
}

void order_launch(struct core *core, const struct host *host, Launch *launch, uint64_t payload)
{
    if (launch->job && launch->job->n_parts > 1)
        list_own_grants(core, host, launch->job);
    outbox_effect(core, EFFECT_ORDER, host->link, ORDER(LAUNCH, .launch = launch), payload);
    if (launch->job && launch->job->state == JOB_STATE__SUSPENDED)
        order_retime(core, host, *launch->key, job_find(core, launch->job->id));
}

static void terminate(struct core *core, const struct host *host, StepKey key, const char *why,
                      bool at_once)
{
    Terminate order = TERMINATE__INIT;
    order.key = &key;
    order.why = why;
    order.at_once = at_once;
    outbox_effect(core, EFFECT_ORDER, host->link, ORDER(TERMINATE, .terminate = &order), 0);
}

void order_terminate(struct core *core, const struct host *host, StepKey key, const char *why)
{
    terminate(core, host, key, why, false);
}

void order_kill_stale(struct core *core, const struct host *host, StepKey key)
{
    terminate(core, host, key, "DUE TO NODE FAILURE", true);
}

void order_signal(struct core *core, const struct host *host, StepKey key, uint32_t signal,
                  bool shell_only)
{
    Signal order = SIGNAL__INIT;
    order.key = &key;
    order.signal = signal;
    order.shell_only = shell_only;
    outbox_effect(core, EFFECT_ORDER, host->link, ORDER(SIGNAL, .signal = &order), 0);
}

void order_retime(struct core *core, const struct host *host, StepKey key,
                  const struct entry *entry)
{
    Retime order = RETIME__INIT;
    order.key = &key;
    order.time_left = run_time_left(core, entry);
    order.suspended = entry->state == JOB_STATE__SUSPENDED;
    outbox_effect(core, EFFECT_ORDER, host->link, ORDER(RETIME, .retime = &order), 0);
}

void order_notify(struct core *core, const struct host *host, StepKey key, const char *line)
{
    Notify order = NOTIFY__INIT;
    order.key = &key;
    order.line = line;
    outbox_effect(core, EFFECT_ORDER, host->link, ORDER(NOTIFY, .notify = &order), 0);
}

void order_sample(struct core *core, const struct host *host, uint64_t serial)
{
    outbox_effect(core, EFFECT_ORDER, host->link, ORDER(SAMPLE, .sample = serial), 0);
}

void order_forget(struct core *core, const struct host *host, StepKey key)
{
    outbox_effect(core, EFFECT_ORDER, host->link, ORDER(FORGET, .forget = &key), 0);
}

void order_hook(struct core *core, peer_id link, Launch *launch)
{
    outbox_effect(core, EFFECT_ORDER, link, ORDER(LAUNCH, .launch = launch), 0);
}

void order_forget_hook(struct core *core, peer_id link, StepKey key)
{
    outbox_effect(core, EFFECT_ORDER, link, ORDER(FORGET, .forget = &key), 0);
}

void order_vacate(struct core *core, const struct host *host, StepKey key)
{
    outbox_effect(core, EFFECT_ORDER, host->link, ORDER(VACATE, .vacate = &key), 0);
}

void order_welcome(struct core *core, peer_id link, struct host *host)
{
    const struct settings *settings = settings_of(core);
    seconds interval =
        settings->node_timeout ? settings->node_timeout / HEARTBEATS_IN_TIMEOUT : LONGEST_HEARTBEAT;
    Welcome welcome = WELCOME__INIT;
    welcome.cluster = settings->cluster_name;
    welcome.incarnation = core->options.incarnation;
    welcome.epoch = core->options.epoch;
    welcome.node = host ? describe_node(core, host, &core->scratch) : NULL;
    if (host)
        describe_node_hardware(host, welcome.node);
    welcome.emulated = core->options.emulated;
    Containment containment = settings->containment;
    if (welcome.emulated) /* its CPUs and devices are not this host's */
        containment.cores = containment.devices = false;
    welcome.containment = &containment;
    welcome.kill_wait = settings->kill_wait;
    welcome.sample_interval = settings->sample_interval;
    welcome.heartbeat_interval = MAX(MIN(interval, (seconds)LONGEST_HEARTBEAT), (seconds)1);
    controllers_welcome(core, &welcome);
    outbox_effect(core, EFFECT_ORDER, link, ORDER(WELCOME, .welcome = &welcome), 0);
}
