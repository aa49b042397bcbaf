#include "sim/variant.h"

#include "base/text.h"

static const char *const policies[] = {"fcfs",     "sjf",     "easy",    "conservative",
                                       "adaptive", "builtin", "backfill"};
static const char *const placements[] = {"fragment", "pack", "dominant", "first"};

static int check_choice(const char *name, const char *what, const char *const *choices,
                        size_t count, struct error *err)
{
    if (text_is_among(name, choices, count))
        return 0;
    struct buf known = {0};
    text_join(&known, choices, count, ", ");
    error_set(err, ERR_INVALID, "there is no %s '%s': choose from %s", what, name,
              buf_text(&known));
    buf_free(&known);
    return -1;
}

int variant_check_policy(const char *name, struct error *err)
{
    return check_choice(name, "policy", policies, ARRAY_LEN(policies), err);
}

int variant_check_placement(const char *name, struct error *err)
{
    if (text_starts_with(name, "plugin:"))
        return fail(err, ERR_INVALID, "name a plugin in the --conf file, as PlacementPolicy=%s",
                    name);
    return check_choice(name, "placement", placements, ARRAY_LEN(placements), err);
}

static const char *placement_in_force(const struct cluster *cluster)
{
    const char *common = NULL;
    vec_each (partition, &cluster->partitions) {
        const char *own = (*partition)->least_loaded_first ? "LLN" : (*partition)->placement_policy;
        if (common && !text_equal(common, own))
            return "mixed";
        common = own;
    }
    return !common ? "" : text_starts_with(common, "plugin:") ? "plugin" : common;
}

struct variant variant_apply(struct variant variant, struct cluster *cluster, struct arena *arena)
{
    if (variant.policy) {
        /* A depth that was chosen for one policy would make another something else. */
        if (!text_equal(variant.policy, cluster->settings.scheduler_policy))
            cluster->settings.plan_depth = 0;
        cluster->settings.scheduler_policy = variant.policy;
    }
    for (size_t i = 0; variant.placement && i < cluster->partitions.count; i++) {
        struct partition *partition = cluster->partitions.at[i];
        partition->placement_policy = variant.placement;
        partition->placement_plugin = NULL;
        partition->least_loaded_first = false;
    }
    return (struct variant){arena_strdup(arena, cluster->settings.scheduler_policy),
                            arena_strdup(arena, placement_in_force(cluster))};
}
