#include "core/hold.h"

#include "core/jobs.h"
#include "core/outbox.h"

JobRecord__Hold hold_by(const struct call *call, const struct entry *entry)
{
    Act__Verb verb = call->request->act->verb;
    bool own = entry->job.owner->uid == call->origin->caller->uid;
    if (call->role < ROLE_OPERATOR)
        return entry->hold ? entry->hold : JOB_RECORD__HOLD__BY_USER;
    return verb == ACT__VERB__HOLD_AS_USER || (verb == ACT__VERB__REQUEUE_HELD && own)
               ? JOB_RECORD__HOLD__BY_USER
               : JOB_RECORD__HOLD__BY_OPERATOR;
}

bool hold_is_for_failures(const struct core *core, const struct entry *entry)
{
    return entry->hold && entry->node_failures > settings_of(core)->most_requeues;
}

void hold_set(struct core *core, struct entry *entry, JobRecord__Hold hold)
{
    if (!hold && hold_is_for_failures(core, entry))
        entry->node_failures = 0;
    entry->hold = hold;
    if (entry->run)
        entry->run->hold_on_requeue = hold;
    vec_push(&core->to_review, entry->job.id);
    job_changed(core, entry);
}
