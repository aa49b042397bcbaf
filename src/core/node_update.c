#include "core/node_update.h"

#include <ctype.h>

#include "base/text.h"
#include "core/device_drain.h"
#include "core/hardware.h"
#include "core/labels.h"
#include "core/nodes.h"
#include "core/orders.h"
#include "core/outbox.h"

enum flag_change {
    KEEP,
    SET,
    CLEAR,
};

static const struct transition {
    const char *name;
    enum flag_change drain, down;
} transitions[] = {
    {"DRAIN", SET, KEEP},     {"FAIL", SET, KEEP},    {"DOWN", KEEP, SET},
    {"RESUME", CLEAR, CLEAR}, {"IDLE", CLEAR, CLEAR}, {"UNDRAIN", CLEAR, KEEP},
};

/* NULL for what is not given. */
struct node_change {
    const struct transition *transition;
    const char *reason, *comment;
    const char *drained_devices, *resumed_devices;
    bool sets_weight, sets_labels, sets_features;
    uint64_t weight;
    label_vec labels;
    string_vec features;
};

static int parse_features(struct node_change *change, const char *list, struct arena *arena,
                          struct error *err)
{
    change->sets_features = true;
    change->features.count = 0;
    text_split(arena, list, ", ", &change->features);
    vec_each (feature, &change->features)
        for (const char *at = *feature; *at; at++)
            if (!isgraph((unsigned char)*at) || strchr("&|!()[]*", *at))
                return fail(err, ERR_INVALID, "Features: --constraint could not name '%s'",
                            *feature);
    return 0;
}

static int parse_assignment(struct node_change *change, const Assignment *assignment,
                            struct arena *arena, struct error *err)
{
    if (text_equal_nocase(assignment->key, "Labels")) {
        change->sets_labels = true;
        return labels_parse(assignment->value, arena, &change->labels, err);
    }
    if (text_equal_nocase(assignment->key, "Features") ||
        text_equal_nocase(assignment->key, "AvailableFeatures"))
        return parse_features(change, assignment->value, arena, err);
    if (text_equal_nocase(assignment->key, "GresDrain")) {
        change->drained_devices = assignment->value;
        return 0;
    }
    if (text_equal_nocase(assignment->key, "GresResume")) {
        change->resumed_devices = assignment->value;
        return 0;
    }
    if (text_equal_nocase(assignment->key, "Reason")) {
        change->reason = assignment->value;
        return 0;
    }
    if (text_equal_nocase(assignment->key, "Comment")) {
        change->comment = assignment->value;
        return 0;
    }
    if (text_equal_nocase(assignment->key, "Weight")) {
        change->sets_weight = true;
        if (!text_to_number(assignment->value, UINT32_MAX, &change->weight))
            return fail(err, ERR_INVALID, "Weight: '%s' is not a number from 0 to %u",
                        assignment->value, UINT32_MAX);
        return 0;
    }
    if (!text_equal_nocase(assignment->key, "State"))
        return fail(
            err, ERR_UNSUPPORTED,
            "a node's %s cannot be updated, only its State, Reason, Comment, Weight, Features, "
            "Labels, GresDrain and GresResume: change slurm.conf and run `scontrol reconfigure`",
            assignment->key);
    for (size_t i = 0; i < ARRAY_LEN(transitions); i++) {
        if (text_equal_nocase(assignment->value, transitions[i].name)) {
            change->transition = &transitions[i];
            return 0;
        }
    }
    return fail(
        err, ERR_INVALID,
        "Invalid node state specified: '%s' is not DRAIN, DOWN, FAIL, RESUME, IDLE or UNDRAIN",
        assignment->value);
}

/* Fails if the node lacks a device that is named. */
static int change_devices(struct core *core, const struct node *node,
                          const struct node_change *change, NodeRecord *draft, struct error *err)
{
    if (!change->drained_devices && !change->resumed_devices)
        return 0;
    struct bitset drained = {0}, resumed = {0};
    devices_drained(node, draft, &drained);
    int result = 0;
    if (change->resumed_devices && devices_select(node, change->resumed_devices, &resumed, err) < 0)
        result = fail_within(err, "GresResume");
    bitset_subtract(&drained, &resumed);
    if (change->drained_devices && devices_select(node, change->drained_devices, &drained, err) < 0)
        result = fail_within(err, "GresDrain");
    devices_record_drained(node, &drained, &core->scratch, draft);
    bitset_free(&drained);
    bitset_free(&resumed);
    return result;
}

static const char *own_signature(struct core *core, const struct host *host)
{
    return arena_printf(&core->scratch, "root@%s", host->node->name);
}

bool node_update_is_own(struct core *core, const struct call *call)
{
    const struct origin *origin = call->origin;
    const UpdateNodes *update = call->request->update_nodes;
    if (call->request->body_case != REQUEST__BODY_UPDATE_NODES || origin->caller->uid != 0 ||
        !origin->host || !text_equal(update->nodes, origin->host))
        return false;
    for (size_t i = 0; i < update->n_assignments; i++)
        if (!text_equal_nocase(update->assignments[i]->key, "State") &&
            !text_equal_nocase(update->assignments[i]->key, "Reason"))
            return false;
    const struct host *host = host_of_agent(core, origin->host);
    return host && (!(host->record->drain || host->record->down) ||
                    text_equal(host->record->reason_user, own_signature(core, host)));
}

static void apply(struct core *core, struct host *host, const struct node_change *change,
                  struct call *call)
{
    const char *user =
        node_update_is_own(core, call) ? own_signature(core, host) : call->origin->caller->user;
    const struct transition *transition = change->transition;
    NodeRecord draft = *host->record;
    if (transition && transition->drain != KEEP) {
        draft.drain = transition->drain == SET;
        draft.failing = text_equal(transition->name, "FAIL");
        draft.drained_for_hardware = false;
    }
    if (transition && transition->down != KEEP) {
        draft.down = transition->down == SET;
        draft.down_for_silence = false;
    }
    if (change->comment)
        draft.comment = change->comment;
    if (change->sets_weight) {
        draft.sets_weight = true;
        draft.weight = (uint32_t)change->weight;
    }
    if (change->sets_labels)
        labels_assign(core, host, &change->labels, call, &draft);
    if (change->sets_features) {
        draft.sets_features = true;
        draft.features = change->features.at;
        draft.n_features = change->features.count;
        labels_outdate(core);
    }
    change_devices(core, host->node, change, &draft, &(struct error){0});
    bool has_reason =
        draft.drain || draft.down || draft.n_drained_devices || (change->reason && !transition);
    if (!has_reason) {
        node_clear_reason(&draft);
    } else if (change->reason) {
        draft.reason = change->reason;
        draft.reason_user = user;
        draft.reason_time = core->now;
    }

    bool goes_down = draft.down && !host->record->down;
    if (!draft.down && host->record->down)
        host_heard(core, host); /* if it is still silent, it goes down again */
    host_set_record(core, host, &draft);
    hardware_review(core, host);
    if (transition && host->record->drained_for_hardware)
        warnings_add(&call->warnings, "%s stays drained: %s", host->node->name,
                     host->record->reason);
    if (change->drained_devices || change->resumed_devices)
        order_welcome(core, host->link, host);
    if (goes_down)
        host_lose_jobs(core, host);
}

void node_updates_drop(struct core *core)
{
    vec_each (host, &core->hosts) {
        NodeRecord draft = *(*host)->record;
        draft.sets_weight = draft.sets_features = false;
        draft.n_features = 0;
        if ((*host)->record->sets_weight || (*host)->record->sets_features)
            host_set_record(core, *host, &draft);
    }
}

static int check(struct core *core, const UpdateNodes *update, struct node_change *change,
                 struct bitset *nodes, struct error *err)
{
    for (size_t i = 0; i < update->n_assignments; i++)
        if (parse_assignment(change, update->assignments[i], &core->scratch, err) < 0)
            return -1;
    const struct transition *transition = change->transition;
    if (!update->n_assignments)
        return fail(err, ERR_INVALID, "No changes specified");
    if (transition && (transition->drain == SET || transition->down == SET) &&
        (!change->reason || !*change->reason))
        return fail(err, ERR_INVALID, "You must specify a reason when DOWNING or DRAINING a node");
    if (cluster_select_nodes(core->cluster, update->nodes, nodes, err) < 0)
        return fail_within(err, "Invalid node name specified");
    bitset_each (index, nodes) {
        const struct host *host = core->hosts.at[index];
        NodeRecord trial = *host->record;
        if (change_devices(core, host->node, change, &trial, err) < 0)
            return -1;
    }
    return 0;
}

int handle_update_nodes(struct core *core, struct call *call, struct error *err)
{
    const UpdateNodes *update = call->request->update_nodes;
    const char *user = call->origin->caller->user;
    struct node_change change = {0};
    struct bitset nodes = {0};
    int result = check(core, update, &change, &nodes, err);
    if (result == 0) {
        bitset_each (index, &nodes)
            apply(core, core->hosts.at[index], &change, call);
        if (change.transition)
            outbox_log(core, "%s set %s to %s", user, update->nodes, change.transition->name);
        if (change.drained_devices)
            outbox_log(core, "%s drained %s of %s", user, change.drained_devices, update->nodes);
        if (change.sets_labels || change.sets_features)
            labels_settle(core);
    }
    bitset_free(&nodes);
    vec_free(&change.labels);
    vec_free(&change.features);
    return result;
}
