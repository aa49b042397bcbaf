/* What users cannot do with pods, and what to do instead. */
#include "core/pods/pods.h"

#include <signal.h>

#include "base/text.h"

int pods_check_absent(const JobSpec *spec, struct error *err)
{
    bool has_pods = spec->roll || spec->form >= JOB_SPEC__FORM__PODS;
    for (size_t i = 0; i < spec->n_parts; i++)
        has_pods |= spec->parts[i]->pods != NULL;
    return has_pods ? fail(err, ERR_INVALID, "pods are submitted to Kubernetes, not to Berth") : 0;
}

static int refuse(const struct entry *entry, const char *advice, struct error *err)
{
    return fail(err, ERR_UNSUPPORTED, "job %u is made of Kubernetes pods, %s", entry->job.id,
                advice);
}

static bool may_be_updated(const Act *act)
{
    static const char *const keys[] = {"TimeLimit", "Priority", "Nice", "Comment"};
    size_t allowed = 0;
    for (size_t i = 0; i < act->n_assignments; i++)
        for (size_t k = 0; k < ARRAY_LEN(keys); k++)
            allowed += text_equal_nocase(act->assignments[i]->key, keys[k]);
    return allowed == act->n_assignments;
}

int pods_check_act(const struct entry *entry, const Act *act, struct error *err)
{
    if (!job_is_pods(entry))
        return 0;
    switch (act->verb) {
    case ACT__VERB__SIGNAL:
        if (act->signal == SIGKILL && act->target == ACT__TARGET__STEPS)
            return 0;
        return refuse(entry, "which take no signals: scancel alone evicts them", err);
    case ACT__VERB__REQUEUE:
    case ACT__VERB__REQUEUE_HELD:
        return refuse(entry, "which run once: cancel it, and their controller makes new ones", err);
    case ACT__VERB__SUSPEND:
    case ACT__VERB__RESUME:
        return refuse(entry, "which cannot be suspended", err);
    case ACT__VERB__NOTIFY:
        return refuse(entry, "which take no messages", err);
    case ACT__VERB__UPDATE:
        if (may_be_updated(act))
            return 0;
        return refuse(entry, "so only TimeLimit, Priority, Nice and Comment can be changed", err);
    default:
        return 0;
    }
}

int pods_check_entry(const struct entry *entry, struct error *err)
{
    return job_is_pods(entry) ? refuse(entry, "which run no steps: use kubectl exec", err) : 0;
}
