/* The jobs in the way. All are counted, and the first few are listed. */
#include "core/jobs.h"
#include "core/why/case.h"

enum {
    MOST_BLOCKERS = 32
};

static void add(struct job_case *job, Blocker__Role role, const struct rival *rival)
{
    for (size_t i = 0; i < job->answer->n_blockers; i++)
        if (job->answer->blockers[i]->id == rival->job->id)
            return;
    if (job->answer->blocker_count++ >= MOST_BLOCKERS)
        return;
    Blocker *blocker = MESSAGE_NEW(job->arena, blocker);
    blocker->role = role;
    blocker->id = rival->job->id;
    blocker->name = case_name(job, job_find(job->core, rival->job->id));
    blocker->user = rival->job->owner->user;
    blocker->from = rival->from < FOREVER ? rival->from : 0;
    blocker->until = rival->until < FOREVER ? rival->until : 0;
    struct bitset nodes = {0};
    for (size_t i = 0; rival->allocation && i < rival->allocation->grants.count; i++)
        bitset_add(&nodes, rival->allocation->grants.at[i].node);
    blocker->nodes = case_nodes(job, &nodes);
    bitset_free(&nodes);
    MESSAGE_APPEND(job->arena, job->answer, blockers, blocker);
}

static struct rival rival_of(const struct entry *entry)
{
    const struct job *job = &entry->job;
    if (!entry->run)
        return (struct rival){.job = job};
    const struct eviction *eviction = &entry->run->eviction;
    seconds end = MIN(job->start_time + job->time_limit, FOREVER);
    return (struct rival){job, job->allocation, job->start_time,
                          eviction->time ? MIN(end, eviction->deadline) : end};
}

void blockers_add(struct job_case *job, Blocker__Role role, const struct entry *entry)
{
    struct rival rival = rival_of(entry);
    add(job, role, &rival);
}

static int compare_by_end(const void *left, const void *right)
{
    const struct rival *a = left, *b = right;
    return a->until != b->until ? COMPARE(a->until, b->until) : COMPARE(a->job->id, b->job->id);
}

void blockers_add_rivals(struct job_case *job, rival_vec *rivals)
{
    vec_sort(rivals, compare_by_end);
    vec_each (rival, rivals)
        if (rival == rivals->at || rival->job != rival[-1].job)
            add(job, BLOCKER__ROLE__RUNNING, rival);
    vec_free(rivals);
}

void blockers_find(struct job_case *job)
{
    struct bitset nodes = {0};
    rival_vec rivals = {0};
    seconds start = inquiry_find_claimants(job->inquiry, &nodes, &rivals);
    vec_each (rival, &rivals)
        add(job, rival->allocation ? BLOCKER__ROLE__BOOKED : BLOCKER__ROLE__AHEAD, rival);

    /* One that outlasts the wait has nothing that the job is after. */
    rivals.count = 0;
    bitset_each (node, &nodes)
        vec_each (entry, &job->core->hosts.at[node]->jobs)
            if (start > job->core->now && rival_of(*entry).until <= start)
                vec_push(&rivals, rival_of(*entry));
    blockers_add_rivals(job, &rivals);
    bitset_free(&nodes);
}
