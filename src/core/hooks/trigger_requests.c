#include "core/hooks/trigger_requests.h"

#include "base/text.h"
#include "core/hooks/state.h"
#include "core/jobs.h"
#include "core/nodes.h"

enum {
    MOST_FOR_A_USER = 1000,
    MOST_TRIGGERS = 10000,
    MOST_PROGRAM_BYTES = 1024,
    MOST_OFFSET = 366 * DAY,
};

#define JOB_EVENTS (TRIGGER_BIT(TIME) | TRIGGER_BIT(FINI))
#define NODE_EVENTS (TRIGGER_BIT(UP) | TRIGGER_BIT(DOWN) | TRIGGER_BIT(FAIL) | TRIGGER_BIT(DRAINED))
#define CONTROLLER_EVENTS                                                                          \
    (TRIGGER_BIT(PRIMARY_FAILURE) | TRIGGER_BIT(PRIMARY_RESUMED_OPERATION) |                       \
     TRIGGER_BIT(PRIMARY_RESUMED_CONTROL) | TRIGGER_BIT(BACKUP_FAILURE) |                          \
     TRIGGER_BIT(BACKUP_RESUMED_OPERATION) | TRIGGER_BIT(BACKUP_ASSUMED_CONTROL))
#define CLUSTER_EVENTS (TRIGGER_BIT(IDLE) | TRIGGER_BIT(RECONFIG) | CONTROLLER_EVENTS)

/* A trigger runs on the controller's host, where most sites let nobody in. A site that names a
 * SlurmUser has never offered that to its users. */
static int check_right(const struct core *core, const struct call *call, struct error *err)
{
    const char *owner = settings_of(core)->controller_user;
    if (call->role < ROLE_OPERATOR && *owner && !text_equal(owner, "root"))
        return fail(err, ERR_DENIED,
                    "Access/permission denied: only an operator may set a trigger, unless "
                    "SlurmUser is root");
    return 0;
}

static int check_form(const struct core *core, const Trigger *wanted, struct error *err)
{
    if (!wanted->events || wanted->events & ~(JOB_EVENTS | NODE_EVENTS | CLUSTER_EVENTS))
        return fail(err, ERR_INVALID, "name an event, such as --down, --fini or --time");
    if (wanted->events & JOB_EVENTS && !wanted->job)
        return fail(err, ERR_INVALID, "--fini and --time need --jobid");
    if (wanted->events & CONTROLLER_EVENTS && (wanted->job || *wanted->nodes))
        return fail(err, ERR_INVALID, "a controller's event cannot go with --jobid or --node");
    if (wanted->events & CONTROLLER_EVENTS && !core->controllers.is_current)
        return fail(err, ERR_STATE,
                    "this cluster has no standby controller, so that never happens");
    if (wanted->job && (*wanted->nodes || wanted->events & CLUSTER_EVENTS))
        return fail(err, ERR_INVALID, "--jobid cannot go with --node, --idle or --reconfig");
    if (*wanted->program != '/')
        return fail(err, ERR_INVALID, "--program needs a full path, which starts with '/'");
    if (strlen(wanted->program) > MOST_PROGRAM_BYTES)
        return fail(err, ERR_LIMIT, "--program has %d bytes at most", MOST_PROGRAM_BYTES);
    if (wanted->offset < -MOST_OFFSET || wanted->offset > MOST_OFFSET)
        return fail(err, ERR_LIMIT, "--offset is a year at most");
    return 0;
}

static bool is_same(const Trigger *a, const Trigger *b)
{
    return a->events == b->events && a->job == b->job && a->offset == b->offset &&
           text_equal(a->nodes, b->nodes) && text_equal(a->program, b->program);
}

static int check_room(const struct core *core, const Trigger *record, struct error *err)
{
    size_t own = 0;
    vec_each (trigger, &core->hooks->triggers) {
        if ((*trigger)->record->uid != record->uid)
            continue;
        own++;
        if (is_same((*trigger)->record, record))
            return fail(err, ERR_STATE, "Duplicate event trigger");
    }
    if (own >= MOST_FOR_A_USER || core->hooks->triggers.count >= MOST_TRIGGERS)
        return fail(err, ERR_LIMIT, "a user may have %d triggers, and the cluster %d: clear some",
                    MOST_FOR_A_USER, MOST_TRIGGERS);
    return 0;
}

static int find_subject(struct core *core, const Trigger *wanted, Trigger *record,
                        struct error *err)
{
    if (wanted->job) {
        const struct entry *entry = job_find(core, wanted->job);
        if (!entry)
            return fail_no_such_job(err);
        if (entry->ending && !entry->member && !(wanted->events & TRIGGER_BIT(FINI)))
            return fail(err, ERR_FINISHED, "Job has already finished");
        record->job = entry->job.id;
    }
    struct bitset nodes = {0};
    int result = 0;
    if (*wanted->nodes && cluster_select_nodes(core->cluster, wanted->nodes, &nodes, err) < 0)
        result = fail_within(err, "Invalid node name specified");
    record->nodes = nodes_text(core, &nodes);
    bitset_free(&nodes);
    return result;
}

int handle_set_trigger(struct core *core, struct call *call, struct error *err)
{
    const Trigger *wanted = call->request->set_trigger;
    Trigger record = TRIGGER__INIT;
    record.events = wanted->events;
    record.offset = wanted->offset;
    record.permanent = wanted->permanent;
    record.program = wanted->program;
    record.uid = call->origin->caller->uid;
    record.user = call->origin->caller->user;
    if (check_right(core, call, err) < 0 || check_form(core, wanted, err) < 0 ||
        find_subject(core, wanted, &record, err) < 0 || check_room(core, &record, err) < 0)
        return -1;
    record.id = ++core->counters.last_trigger_id;
    trigger_add(core, &record);
    return 0;
}

static bool matches(const TriggerFilter *filter, const Trigger *record)
{
    return (!filter->id || filter->id == record->id) &&
           (!filter->job || filter->job == record->job) &&
           (!filter->has_uid || filter->uid == record->uid);
}

int handle_list_triggers(struct core *core, struct call *call, UNUSED struct error *err)
{
    vec_each (trigger, &core->hooks->triggers)
        if (matches(call->request->list_triggers, (*trigger)->record))
            MESSAGE_APPEND(&core->scratch, call->reply, triggers, (*trigger)->record);
    return 0;
}

int handle_clear_triggers(struct core *core, struct call *call, struct error *err)
{
    const TriggerFilter *filter = call->request->clear_triggers;
    if (!filter->id && !filter->job && !filter->has_uid)
        return fail(err, ERR_INVALID, "--clear needs --id, --jobid or --user");
    bool any_cleared = false, any_denied = false;
    for (size_t i = core->hooks->triggers.count; i--;) {
        struct trigger *trigger = core->hooks->triggers.at[i];
        if (!matches(filter, trigger->record))
            continue;
        bool may = call->role >= ROLE_ADMIN || trigger->record->uid == call->origin->caller->uid;
        any_cleared |= may;
        any_denied |= !may;
        if (may)
            trigger_delete(core, trigger);
    }
    if (any_cleared)
        return 0;
    if (any_denied)
        return fail(err, ERR_DENIED, "Access/permission denied: the trigger is another user's");
    return fail(err, ERR_NOT_FOUND, "No such trigger");
}
