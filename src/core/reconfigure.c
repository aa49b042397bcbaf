#include "core/reconfigure.h"

#include "base/text.h"
#include "core/describe.h"
#include "core/hardware.h"
#include "core/hooks/hooks.h"
#include "core/move.h"
#include "core/node_update.h"
#include "core/nodes.h"
#include "core/orders.h"
#include "core/outbox.h"
#include "core/partitions.h"
#include "core/pods/pods.h"

int handle_reconfigure(struct core *core, struct call *call, UNUSED struct error *err)
{
    outbox_effect(core, EFFECT_READ_CONFIG, call->origin->client, NULL, 0);
    call->deferred = true;
    return 0;
}

/* A job knows its devices by number, so each must still stand for the same file. */
static int check_files_stay(const JobRecord *record, const struct cluster *before,
                            const struct cluster *after, struct error *err)
{
    for (size_t i = 0; i < record->n_grants; i++) {
        const NodeGrant *grant = record->grants[i];
        const struct node *old = cluster_find_node(before, grant->node);
        const struct node *new = cluster_find_node(after, grant->node);
        for (size_t j = 0; j < grant->n_devices; j++) {
            const DeviceGrant *held = grant->devices[j];
            const char *was = old->devices.at[node_find_device(old, held->kind, held->number)].file;
            const char *is = new->devices.at[node_find_device(new, held->kind, held->number)].file;
            if (*was && *is && !text_equal(was, is))
                return fail(err, ERR_STATE, "%s %u of node %s would change from %s to %s",
                            held->kind, held->number, grant->node, was, is);
        }
    }
    return 0;
}

static int check_jobs_survive(struct core *core, const struct cluster *cluster, struct error *err)
{
    vec_each (slot, &core->slots) {
        if (!slot->entry || !slot->entry->run)
            continue;
        const JobRecord *record = describe_job(core, slot->entry, WITH_GRANTS, &core->scratch);
        struct allocation *allocation = allocation_from_record(record, cluster, err);
        int result = allocation ? check_files_stay(record, core->cluster, cluster, err) : -1;
        if (allocation)
            allocation_destroy(allocation);
        if (result < 0)
            return fail_within(err, "job %u is running, so drain its nodes first", slot->id);
        arena_reset(&core->scratch);
    }
    return 0;
}

static int check_usable(struct core *core, const struct cluster *cluster,
                        const struct findings *findings, struct error *err)
{
    if (core->frozen)
        return fail(err, ERR_STORAGE, "%s", core->frozen);
    if (cluster)
        return check_jobs_survive(core, cluster, err);

    struct buf errors = {0};
    vec_each (finding, &findings->errors) {
        buf_separate(&errors, "; ");
        finding_format(finding, &errors);
    }
    error_set(err, ERR_INVALID, "%s", buf_text(&errors));
    buf_free(&errors);
    return -1;
}

bool core_reconfigure(struct core *core, peer_id client, struct cluster *cluster,
                      const struct findings *findings)
{
    struct error err;
    pods_furnish(core, cluster);
    if (check_usable(core, cluster, findings, &err) < 0) {
        error_prefix(&err, "the old configuration stays in force");
        outbox_log(core, "%s", err.message);
        outbox_refuse(core, client, &err);
        cluster_destroy(cluster);
        core_settle(core);
        return false;
    }

    node_updates_drop(core);
    move_finish(core, move_begin(core), cluster);
    overrides_drop(core);
    vec_each (host, &core->hosts) {
        hardware_review(core, *host);
        order_welcome(core, (*host)->link, *host);
        if (!(*host)->record->down_for_silence || (*host)->link)
            host_heard(core, *host);
    }
    hooks_reconfigured(core);
    pods_reconfigured(core);
    outbox_log(core, "the configuration was read again");

    Reply reply = REPLY__INIT;
    vec_each (finding, &findings->warnings) {
        struct buf line = {0};
        finding_format(finding, &line);
        MESSAGE_APPEND(&core->scratch, &reply, warnings, arena_take(&core->scratch, &line));
    }
    outbox_effect(core, EFFECT_REPLY, client, &reply, 0);
    core_settle(core);
    return true;
}
