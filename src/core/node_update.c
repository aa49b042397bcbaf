#include "core/node_update.h"

#include "base/text.h"
#include "core/nodes.h"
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
    bool sets_weight;
    uint64_t weight;
};

static int parse_assignment(struct node_change *change, const Assignment *assignment,
                            struct error *err)
{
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
        return fail(err, ERR_UNSUPPORTED,
                    "a node's %s cannot be updated, only its State, Reason, Comment and Weight: "
                    "change slurm.conf and run `scontrol reconfigure`",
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

static void apply(struct core *core, struct host *host, const struct node_change *change,
                  const char *user)
{
    const struct transition *transition = change->transition;
    NodeRecord draft = *host->record;
    if (transition && transition->drain != KEEP)
        draft.drain = transition->drain == SET;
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
    bool has_reason = draft.drain || draft.down || (change->reason && !transition);
    if (change->reason || !has_reason) {
        draft.reason = has_reason ? change->reason : "";
        draft.reason_user = has_reason ? user : "";
        draft.reason_time = has_reason ? core->now : 0;
    }

    bool goes_down = draft.down && !host->record->down;
    if (!draft.down && host->record->down)
        host_heard(core, host); /* if it is still silent, it goes down again */
    host_set_record(core, host, &draft);
    if (goes_down)
        host_lose_jobs(core, host);
}

void node_updates_drop(struct core *core)
{
    vec_each (host, &core->hosts) {
        NodeRecord draft = *(*host)->record;
        draft.sets_weight = false;
        if ((*host)->record->sets_weight)
            host_set_record(core, *host, &draft);
    }
}

int handle_update_nodes(struct core *core, struct call *call, struct error *err)
{
    const UpdateNodes *update = call->request->update_nodes;
    const char *user = call->origin->caller->user;
    struct node_change change = {0};
    for (size_t i = 0; i < update->n_assignments; i++)
        if (parse_assignment(&change, update->assignments[i], err) < 0)
            return -1;
    const struct transition *transition = change.transition;
    if (!update->n_assignments)
        return fail(err, ERR_INVALID, "No changes specified");
    if (transition && (transition->drain == SET || transition->down == SET) &&
        (!change.reason || !*change.reason))
        return fail(err, ERR_INVALID, "You must specify a reason when DOWNING or DRAINING a node");

    struct bitset nodes = {0};
    int result = cluster_select_nodes(core->cluster, update->nodes, &nodes, err);
    if (result < 0)
        error_prefix(err, "Invalid node name specified");
    else
        bitset_each (index, &nodes)
            apply(core, core->hosts.at[index], &change, user);
    if (result == 0 && transition)
        outbox_log(core, "%s set %s to %s", user, update->nodes, transition->name);
    bitset_free(&nodes);
    return result;
}
