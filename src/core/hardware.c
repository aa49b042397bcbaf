#include "core/hardware.h"

#include "base/text.h"
#include "core/device_drain.h"
#include "core/finish.h"
#include "core/labels.h"
#include "core/nodes.h"
#include "core/orders.h"
#include "core/outbox.h"
#include "model/survey.h"

static bool holds_device(const struct entry *entry, const struct host *host, size_t index)
{
    vec_each (grant, &entry->job.allocation->grants)
        if (grant->node == host->node->index)
            vec_each (share, &grant->devices)
                if (share->device == index)
                    return true;
    return false;
}

/* ---- Surveys ---- */

/* A job knows its GPUs by number. If the files have changed so that one of those would be another
 * card, its own would be given out again. So the old numbers stand for as long as it runs. */
static void keep_held_numbers(const struct host *host, Survey *survey, struct buf *objections)
{
    const Survey *earlier = host->record->survey;
    vec_each (device, &host->node->devices) {
        if (!text_equal(device->kind, "gpu") || !survey_renumbers(survey, earlier, device->number))
            continue;
        vec_each (entry, &host->jobs) {
            if (!holds_device(*entry, host, (size_t)(device - host->node->devices.at)))
                continue;
            buf_separate(objections, "; ");
            buf_printf(objections, "Gres: gpu:%u is now another card, and job %u has the old one",
                       device->number, (*entry)->job.id);
            survey_keep_numbers(survey, host->node, earlier);
            return;
        }
    }
}

/* An operator's own drain, and its reason, are left alone. */
static void judge(struct core *core, const struct host *host, NodeRecord *draft)
{
    const struct node *node = host->node;
    struct buf lacks = {0};
    if (draft->survey && !core->options.emulated && !settings_of(core)->believe_configuration)
        survey_contradictions(draft, node, &lacks);
    if (draft->survey)
        keep_held_numbers(host, draft->survey, &lacks);
    const char *reason = arena_take(&core->scratch, &lacks);

    if (*reason && (!draft->drain || draft->drained_for_hardware)) {
        if (!draft->drain || !text_equal(draft->reason, reason)) {
            outbox_log(core, "node %s is drained: %s", node->name, reason);
            node_give_reason(core, draft, reason);
        }
        draft->drain = draft->drained_for_hardware = true;
    } else if (!*reason && draft->drained_for_hardware) {
        outbox_log(core, "node %s now has what its configuration says", node->name);
        draft->drain = draft->drained_for_hardware = false;
        if (!draft->down && !draft->n_drained_devices)
            node_clear_reason(draft);
    }
}

/* Returns whether the node's record has changed. */
static bool take(struct core *core, struct host *host, const Survey *survey, uint64_t tmp_disk_mib)
{
    const NodeRecord *record = host->record;
    NodeRecord draft = *record;
    draft.survey = survey ? message_copy(&core->scratch, survey) : NULL;
    /* While jobs or drains refer to GPUs by number, the numbers must keep their meaning. */
    if (survey) {
        survey_match(draft.survey, host->node,
                     host->jobs.count || record->n_drained_devices ? record->survey : NULL);
        draft.survey->tmp_disk_mib = tmp_disk_mib;
    }
    judge(core, host, &draft);
    if (message_equal(&draft, record))
        return false;
    bool is_news = draft.survey && !core->options.emulated &&
                   !(record->survey && message_equal(draft.survey, record->survey));
    host_set_record(core, host, &draft);
    if (is_news)
        labels_follow_agent(core);
    return true;
}

void hardware_take_survey(struct core *core, struct host *host, const Survey *survey)
{
    const Survey *earlier = host->record->survey;
    take(core, host, survey, earlier ? earlier->tmp_disk_mib : 0);
}

static bool is_too_small(const struct node *node, uint64_t tmp_disk_mib)
{
    return tmp_disk_mib && tmp_disk_mib < node->tmp_mib;
}

/* The size of a pooled file system changes all the time, so it is stored only when that matters. */
void hardware_follow_status(struct core *core, struct host *host)
{
    const Survey *survey = host->record->survey;
    if (!survey || !host->status || core->frozen)
        return;
    uint64_t size = host->status->tmp_disk_mib;
    bool matters =
        size && is_too_small(host->node, size) != is_too_small(host->node, survey->tmp_disk_mib);
    if ((matters || host->record->drained_for_hardware) &&
        take(core, host, survey, matters ? size : survey->tmp_disk_mib)) {
        order_welcome(core, host->link, host);
        core_settle(core);
    }
}

void hardware_review(struct core *core, struct host *host)
{
    if (host->record->survey)
        hardware_take_survey(core, host, host->record->survey);
}

void hardware_name_cards(const struct host *host, NodeGrant *grant, struct arena *arena)
{
    for (size_t i = 0; i < grant->n_devices; i++) {
        const Card *card = survey_card(host->record->survey, grant->devices[i]->number);
        if (card && text_equal(grant->devices[i]->kind, "gpu"))
            grant->devices[i]->uuid = arena_strdup(arena, card->uuid);
    }
}

/* ---- Faults ---- */

static void drain_gpu(struct core *core, struct host *host, size_t index, const char *what)
{
    NodeRecord draft = *host->record;
    struct bitset drained = {0};
    devices_drained(host->node, &draft, &drained);
    bitset_add(&drained, index);
    devices_record_drained(host->node, &drained, &core->scratch, &draft);
    bitset_free(&drained);
    if (*draft.reason)
        draft.reason = arena_printf(&core->scratch, "%s; %s", draft.reason, what);
    else
        node_give_reason(core, &draft, what);
    host_set_record(core, host, &draft);
}

void core_gpu_failed(struct core *core, const char *name, const GpuFault *fault)
{
    struct host *host = host_of_agent(core, name);
    if (!host || !host->link || core->frozen)
        return;
    int index = node_find_device(host->node, "gpu", fault->number);
    if (index < 0)
        return;

    const char *what =
        arena_printf(&core->scratch, "gpu:%u failed: %.200s", fault->number, fault->cause);
    outbox_log(core, "node %s: %s", name, what);
    if (!gpu_is_drained(host->record, fault->number))
        drain_gpu(core, host, (size_t)index, what);
    /* A job that concludes leaves the list, and only itself. */
    for (size_t i = host->jobs.count; i--;)
        if (holds_device(host->jobs.at[i], host, (size_t)index))
            finish_device_lost(core, host->jobs.at[i],
                               arena_printf(&core->scratch, "on %s, %s", name, what));
    order_welcome(core, host->link, host);
    core_settle(core);
}
