#include "model/attachment.h"

#include "base/text.h"
#include "model/cluster.h"

const struct volume *cluster_find_volume(const struct cluster *cluster, const char *name)
{
    vec_each (volume, &cluster->volumes)
        if (text_equal(volume->name, name))
            return volume;
    return NULL;
}

int cluster_refuse_volume(const struct cluster *cluster, const char *name, struct error *err)
{
    struct suggestion near = {.typed = name};
    vec_each (volume, &cluster->volumes)
        suggestion_offer(&near, volume->name);
    if (near.best)
        return fail(err, ERR_IMPOSSIBLE, "there is no volume %s; did you mean %s?", name,
                    near.best);
    return fail(err, ERR_IMPOSSIBLE, "there is no volume %s%s", name,
                cluster->volumes.count ? "" : ": slurm.conf has no VolumeName row");
}

void attachments_warn(const JobSpec *spec, const struct cluster *cluster, struct warnings *warnings)
{
    bool network = false, memory = false;
    for (size_t i = 0; i < spec->n_parts; i++) {
        const Part *part = spec->parts[i];
        network |= part->bandwidth && !cluster->uplinks.count;
        memory |= part->memory_bandwidth != 0;
        for (size_t j = 0; j < part->n_volumes; j++) {
            const struct volume *volume = cluster_find_volume(cluster, part->volumes[j]->name);
            if (volume && !volume->bandwidth && part->volumes[j]->bandwidth)
                warnings_add(warnings,
                             "the rate in --volume has no effect: volume %s declares no Bandwidth",
                             volume->name);
        }
    }
    for (size_t i = 0; (network || memory) && i < cluster->nodes.count; i++) {
        network &= !cluster->nodes.at[i]->bandwidth;
        memory &= !cluster->nodes.at[i]->memory_bandwidth;
    }
    if (network)
        warnings_add(warnings, "--bandwidth has no effect: no node or domain declares a Bandwidth");
    if (memory)
        warnings_add(warnings, "--mem-bandwidth has no effect: no node declares a MemoryBandwidth");
}
