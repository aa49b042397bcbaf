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
