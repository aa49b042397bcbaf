#include "wire/job_fold.h"

#include "base/text.h"

static bool follows(const JobRecord *leader, const JobRecord *record)
{
    JobRecord rest = *record;
    rest.id = leader->id;
    rest.name = leader->name;
    rest.array_task = leader->array_task;
    rest.submit_time = leader->submit_time;
    rest.eligible_time = leader->eligible_time;
    rest.start_time = leader->start_time;
    return message_equal(leader, &rest);
}

void job_fold(Reply *reply, JobRecord *record, struct arena *arena)
{
    const JobRecord *leader = reply->n_jobs ? reply->jobs[reply->n_jobs - 1] : NULL;
    /* An empty name stands for the leader's. */
    if (!leader || !*record->name || !follows(leader, record)) {
        MESSAGE_APPEND(arena, reply, jobs, record);
        return;
    }
    if (!reply->followers)
        reply->followers = MESSAGE_NEW(arena, followers);
    Followers *all = reply->followers;
    MESSAGE_APPEND(arena, all, leaders, reply->n_jobs - 1);
    MESSAGE_APPEND(arena, all, ids, record->id);
    MESSAGE_APPEND(arena, all, names, text_equal(record->name, leader->name) ? "" : record->name);
    MESSAGE_APPEND(arena, all, array_tasks, record->array_task);
    MESSAGE_APPEND(arena, all, submit_times, record->submit_time - leader->submit_time);
    MESSAGE_APPEND(arena, all, eligible_times, record->eligible_time - leader->eligible_time);
    MESSAGE_APPEND(arena, all, start_times, record->start_time - leader->start_time);
}

static JobRecord *follower(const JobRecord *leader, const Followers *all, size_t i,
                           struct arena *arena)
{
    JobRecord *record = arena_memdup(arena, leader, sizeof *leader);
    record->id = all->ids[i];
    record->name = *all->names[i] ? all->names[i] : leader->name;
    record->array_task = all->array_tasks[i];
    record->submit_time += all->submit_times[i];
    record->eligible_time += all->eligible_times[i];
    record->start_time += all->start_times[i];
    return record;
}

void job_unfold(Reply *reply, struct arena *arena)
{
    const Followers *all = reply->followers;
    if (!all)
        return;
    const size_t counts[] = {all->n_ids,          all->n_names,          all->n_array_tasks,
                             all->n_submit_times, all->n_eligible_times, all->n_start_times};
    size_t count = all->n_leaders, next = 0, made = 0;
    for (size_t i = 0; i < ARRAY_LEN(counts); i++)
        count = MIN(count, counts[i]);

    JobRecord **jobs = ARENA_ARRAY(arena, JobRecord *, reply->n_jobs + count);
    for (size_t i = 0; i < reply->n_jobs; i++) {
        jobs[made++] = reply->jobs[i];
        for (; next < count && all->leaders[next] == i; next++)
            jobs[made++] = follower(reply->jobs[i], all, next, arena);
    }
    reply->jobs = jobs;
    reply->n_jobs = made;
    reply->followers = NULL;
}
