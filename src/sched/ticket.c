/* A job's ticket, from its adoption until it is forgotten, and what the scheduler learns from it.
 */
#include <assert.h>

#include "sched/pods/gang.h"
#include "sched/replicas/spread.h"
#include "sched/scheduler.h"

void sched_adopt(struct sched *sched, struct job *job, const JobSpec *spec)
{
    struct arena arena = {0};
    if (spec->replicas)
        spec = spread_lone_spec(spec, &arena);
    if (spec_has_pods(spec)) {
        spec = gang_plain_spec(spec, sched->cluster, &arena);
        gang_note_priority(sched, spec);
    }
    const struct owner *owner = job->owner;
    job->ticket = NEW(struct ticket);
    *job->ticket = (struct ticket){
        .job = job,
        .request = request_intern(sched, spec, job),
        .sponsor =
            sponsor_of(sched, roster_association(sched->roster, owner->account, owner->user, ""),
                       roster_qos(sched->roster, *spec->qos ? spec->qos : QOS_DEFAULT)),
        .time_min = (int32_t)MAX(0, MIN(spec->time_min, INT32_MAX)),
        .priority = spec->priority ? (int64_t)spec->priority : (int64_t)BASE_PRIORITY - spec->nice,
        .priority_is_fixed = spec->priority,
    };
    charter_adopt(sched, job->ticket);
    arena_free(&arena);
}

void sched_adopt_like(struct sched *sched, struct job *job, const struct job *sibling)
{
    const struct ticket *model = sibling->ticket;
    ticket_origin(model)->users++;
    job->ticket = NEW(struct ticket);
    *job->ticket = (struct ticket){
        .job = job,
        .request = ticket_origin(model),
        .sponsor = model->sponsor,
        .time_min = model->time_min,
        .priority = model->priority,
        .priority_is_fixed = model->priority_is_fixed,
    };
    ranking_note_task(sched, model);
}

void sched_forget(struct sched *sched, struct job *job)
{
    struct ticket *ticket = job->ticket;
    if (!ticket)
        return;
    assert(!ticket->enqueued && !ticket->tenure);
    if (ticket->pledge)
        pledge_drop(sched, ticket);
    sched_count(sched, job, 0);
    request_drop(sched, ticket->request);
    free(ticket);
    job->ticket = NULL;
}

const struct qos *sched_qos(const struct job *job)
{
    return job->ticket->sponsor->qos;
}

void sched_keep_priority(struct sched *sched, struct job *job, uint32_t priority)
{
    if (!sched->ranking)
        return;
    job->ticket->priority = priority;
    job->ticket->priority_is_fixed = true;
}

void ticket_join_mix(struct sched *sched, struct ticket *ticket)
{
    const struct demand *demand = ticket->request->demands.at[0];
    if (!ticket->in_mix && !demand->bar)
        vec_each (shape, &demand->shapes)
            mix_learn(&sched->mix, shape, &sched->fleet);
    ticket->in_mix = true;
}

struct submitter *user_of(struct sched *sched, uid_t uid)
{
    struct submitter *user = map_get(&sched->users, &uid, sizeof uid);
    if (!user) {
        user = NEW(struct submitter);
        user->uid = uid;
        map_put(&sched->users, &user->uid, sizeof uid, user);
    }
    return user;
}

void sched_recall(struct sched *sched, struct job *job, seconds run_time)
{
    ticket_join_mix(sched, job->ticket);
    usual_run_add(&user_of(sched, job->owner->uid)->runs, run_time);
    typical_run_add(&sched->runs, MAX(run_time, 0), job->ticket->request->demands.at[0]->size);
}
