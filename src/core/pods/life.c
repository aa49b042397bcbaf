/* Making, restoring and freeing all that the core keeps for Kubernetes. */
#include "core/pods/state.h"

#include "base/text.h"

void pods_create(struct core *core)
{
    core->pods = NEW(struct pods);
}

void pods_destroy(struct core *core)
{
    struct pods *pods = core->pods;
    list_each (pod, &pods->all, struct pod, all) {
        pod->stranger = NULL; /* it goes with the scheduler */
        pod->troupe = NULL;
        pod_destroy(core, pod);
    }
    map_each (known, &pods->troupes)
        troupe_destroy(core, known->value);
    mirror_forget(core);
    names_forget(core);
    timer_set(core, &pods->session.timer, FOREVER);
    map_free(&pods->by_uid);
    map_free(&pods->pools);
    map_free(&pods->troupes);
    map_free(&pods->groups);
    free(pods);
}

bool pods_restore(struct core *core, const Entry *entry)
{
    if (text_equal(entry->family, KUBE_NODE_FAMILY))
        mirror_restore(core, entry);
    else if (text_equal(entry->family, DOOMED_POD_FAMILY))
        pod_intern(core, entry->name)->is_doomed = true;
    else
        return false;
    return true;
}
