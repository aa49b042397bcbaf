#include "core/partitions.h"

#include "base/text.h"
#include "core/move.h"
#include "core/nodes.h"
#include "core/outbox.h"

struct override {
    UpdatePartition *update; /* the latest value of each key */
    struct arena arena;
};

/* The cluster outlives a core whose commit fails, and must not keep an update that was lost. */
struct configured {
    VEC(struct partition) partitions;
    struct partition *default_partition;
};

static void keep_configured(struct core *core)
{
    if (core->configured)
        return;
    core->configured = NEW(struct configured);
    core->configured->default_partition = core->cluster->default_partition;
    vec_each (partition, &core->cluster->partitions)
        vec_push(&core->configured->partitions, partition_copy(*partition));
}

static void override_destroy(struct override *override)
{
    if (override)
        arena_free(&override->arena);
    free(override);
}

static bool assigns(const UpdatePartition *update, const char *key)
{
    for (size_t i = 0; i < update->n_assignments; i++)
        if (text_equal_nocase(update->assignments[i]->key, key))
            return true;
    return false;
}

static const UpdatePartition *remember(struct core *core, const UpdatePartition *update)
{
    struct override *old = map_get_text(&core->overrides, update->name);
    UpdatePartition merged = UPDATE_PARTITION__INIT;
    merged.name = update->name;
    for (size_t i = 0; old && i < old->update->n_assignments; i++)
        if (!assigns(update, old->update->assignments[i]->key))
            MESSAGE_APPEND(&core->scratch, &merged, assignments, old->update->assignments[i]);
    for (size_t i = 0; i < update->n_assignments; i++)
        MESSAGE_APPEND(&core->scratch, &merged, assignments, update->assignments[i]);

    struct override *override = NEW(struct override);
    override->update = message_copy(&override->arena, &merged);
    map_put_text(&core->overrides, override->update->name, override);
    override_destroy(old);
    return override->update;
}

static struct partition_change change_of(const Assignment *assignment)
{
    return (struct partition_change){assignment->key, assignment->value};
}

static int check(struct core *core, const struct partition *partition,
                 const UpdatePartition *update, struct warnings *warnings, struct error *err)
{
    struct partition_change *changes =
        ARENA_ARRAY(&core->scratch, struct partition_change, update->n_assignments);
    for (size_t i = 0; i < update->n_assignments; i++)
        changes[i] = change_of(update->assignments[i]);
    return config_check_partition(core->cluster, partition, changes, update->n_assignments,
                                  warnings, err);
}

/* The scheduler is made anew, since it may assume that its cluster never changes. Only a stored
 * update can fail here, under files that have changed, and its other keys hold even so. */
static void apply(struct core *core, struct partition *partition, const UpdatePartition *update)
{
    keep_configured(core);
    struct move *move = move_begin(core);
    for (size_t i = 0; i < update->n_assignments; i++) {
        struct partition_change change = change_of(update->assignments[i]);
        struct error err;
        if (config_change_partition(core->cluster, partition, change, &err) < 0)
            outbox_log(core, "an earlier update of %s of partition %s no longer applies: %s",
                       change.key, update->name, err.message);
    }
    move_finish(core, move, core->cluster);
}

static void store(struct core *core, const UpdatePartition *update)
{
    outbox_put_entry(core, OVERRIDE_FAMILY, update->name, remember(core, update));
}

static void store_value(struct core *core, const struct partition *partition, const char *key,
                        const char *value)
{
    Assignment assignment = ASSIGNMENT__INIT;
    assignment.key = key;
    assignment.value = value;
    UpdatePartition update = UPDATE_PARTITION__INIT;
    update.name = partition->name;
    MESSAGE_APPEND(&core->scratch, &update, assignments, &assignment);
    store(core, &update);
}

static bool adjusts_nodes(const UpdatePartition *update)
{
    for (size_t i = 0; i < update->n_assignments; i++) {
        const Assignment *each = update->assignments[i];
        if (text_equal_nocase(each->key, "Nodes") && (*each->value == '+' || *each->value == '-'))
            return true;
    }
    return false;
}

/* Only the last value of a key is kept, and partitions are restored in any order. So what is stored
 * must not depend on the updates that came before it. */
static void store_outcome(struct core *core, const struct partition *partition,
                          const UpdatePartition *update, const struct partition *old_default)
{
    store(core, update);
    if (adjusts_nodes(update))
        store_value(core, partition, "Nodes", nodes_text(core, &partition->nodes));
    if (old_default && old_default != core->cluster->default_partition)
        store_value(core, old_default, "Default", "NO");
}

int handle_update_partition(struct core *core, struct call *call, struct error *err)
{
    const UpdatePartition *update = call->request->update_partition;
    const struct partition *old_default = core->cluster->default_partition;
    if (!update->n_assignments)
        return fail(err, ERR_INVALID, "No changes specified");
    struct partition *partition = cluster_find_partition(core->cluster, update->name);
    if (!partition)
        return fail(err, ERR_INVALID, "Invalid partition name specified: there is no %s",
                    update->name);
    if (check(core, partition, update, &call->warnings, err) < 0)
        return -1;
    apply(core, partition, update);
    store_outcome(core, partition, update, old_default);
    outbox_log(core, "%s updated partition %s", call->origin->caller->user, update->name);
    return 0;
}

void override_restore(struct core *core, const Entry *stored)
{
    const UpdatePartition *update =
        MESSAGE_UNPACK(&core->scratch, update_partition, stored->value.data, stored->value.len);
    if (!update)
        return;
    remember(core, update);
    struct partition *partition = cluster_find_partition(core->cluster, update->name);
    if (partition)
        apply(core, partition, update);
    else
        outbox_log(core, "an earlier update of partition %s no longer applies: it is gone",
                   update->name);
}

static void overrides_free(struct core *core)
{
    map_each (known, &core->overrides)
        override_destroy(known->value);
    map_free(&core->overrides);
    if (!core->configured)
        return;
    vec_each (partition, &core->configured->partitions)
        partition_free(partition);
    vec_free(&core->configured->partitions);
    free(core->configured);
    core->configured = NULL;
}

void overrides_drop(struct core *core)
{
    map_each (known, &core->overrides)
        outbox_put_entry(core, OVERRIDE_FAMILY, known->key, NULL);
    overrides_free(core);
}

void overrides_undo(struct core *core)
{
    if (core->configured) {
        core->cluster->default_partition = core->configured->default_partition;
        vec_each (configured, &core->configured->partitions) {
            struct partition *partition = core->cluster->partitions.at[configured->index];
            partition_free(partition);
            *partition = partition_copy(configured);
        }
    }
    overrides_free(core);
}
