#include "core/move.h"

#include <assert.h>

#include "core/describe.h"
#include "core/finish.h"
#include "core/hooks/hooks.h"
#include "core/jobs.h"
#include "core/labels.h"
#include "core/lessons.h"
#include "core/nodes.h"
#include "core/outbox.h"
#include "core/pods/pods.h"
#include "core/preempt.h"
#include "core/reservations.h"
#include "core/run.h"
#include "core/uplinks.h"

struct held_out {
    struct job *job;
    seconds wait;
};

/* The allocations of running jobs, by name, in the order of the table of jobs. */
struct move {
    struct arena arena;
    VEC(JobRecord *) records;
    VEC(JobRecord *) preemptors; /* those that have pledges */
    VEC(struct held_out) waits;
    struct meters *meters;
};

struct move *move_begin(struct core *core)
{
    struct move *move = NEW(struct move);
    vec_each (slot, &core->slots) {
        struct entry *entry = slot->entry;
        if (!entry || entry->ending)
            continue;
        if (entry->run) {
            const JobRecord *record = describe_job(core, entry, WITH_GRANTS, &move->arena);
            vec_push(&move->records, message_copy(&move->arena, record));
            run_vacate(core, entry);
        } else if (sched_pledged(&entry->job)) {
            const JobRecord *record = describe_job(core, entry, WITH_GRANTS, &move->arena);
            vec_push(&move->preemptors, message_copy(&move->arena, record));
        }
        seconds wait = entry->run ? 0 : sched_topology_wait(core->sched, &entry->job);
        if (wait)
            vec_push(&move->waits, (struct held_out){&entry->job, wait});
        sched_dequeue(core->sched, &entry->job);
        sched_forget(core->sched, &entry->job);
    }
    move->meters = sched_dismantle(core->sched);
    core->sched = NULL;
    return move;
}

/* A State=DRAIN or DOWN that is new in the files takes effect. An old one may have been undone. */
static void follow_start_state(struct core *core, struct host *host, const struct node *old)
{
    const struct node *node = host->node;
    if (node->start == old->start || node->start == NODE_STARTS_UP)
        return;
    NodeRecord draft = *host->record;
    draft.drain = true; /* not down, which would end its jobs */
    draft.drained_for_hardware = false;
    node_give_reason(core, &draft, node->start_reason);
    host_set_record(core, host, &draft);
}

static void move_hosts(struct core *core, const struct cluster *old_cluster)
{
    __typeof__(core->hosts) old_hosts = core->hosts;
    memset(&core->hosts, 0, sizeof core->hosts);
    vec_each (node, &core->cluster->nodes) {
        const struct node *old = cluster_find_node(old_cluster, (*node)->name);
        struct host *host = old ? old_hosts.at[old->index] : host_create(core, *node);
        host->node = *node;
        vec_push(&core->hosts, host);
        if (old) {
            old_hosts.at[old->index] = NULL;
            follow_start_state(core, host, old);
        }
        host_refresh(core, host);
    }
    vec_each (host, &old_hosts) {
        if (*host) {
            outbox_effect(core, EFFECT_DROP_LINK, (*host)->link, NULL, 0);
            host_destroy(core, *host);
        }
    }
    vec_free(&old_hosts);
}

static void move_jobs(struct core *core, struct move *move)
{
    struct arena arena = {0};
    size_t running = 0;
    vec_each (slot, &core->slots) {
        struct entry *entry = slot->entry;
        if (entry && entry->ending)
            finish_time_retirement(core, entry);
        if (!entry || entry->ending)
            continue;
        sched_adopt(core->sched, &entry->job, spec_unpack(entry->spec, &arena));
        arena_reset(&arena);
        if (entry->run) {
            struct error err;
            assert(running < move->records.count);
            const JobRecord *record = move->records.at[running++];
            struct allocation *allocation = allocation_from_record(record, core->cluster, &err);
            assert(allocation);
            sched_keep_priority(core->sched, &entry->job, record->priority);
            run_occupy(core, entry, allocation);
            uplinks_join(core, entry);
            preempt_recall_victim(core, entry);
        } else {
            vec_push(&core->to_review, entry->job.id);
        }
    }
    vec_each (held_out, &move->waits)
        sched_add_topology_wait(held_out->job, held_out->wait);
    vec_each (record, &move->preemptors)
        preempt_recall_pledge(core, job_find(core, (*record)->id), *record);
    arena_free(&arena);
}

void move_finish(struct core *core, struct move *move, struct cluster *cluster)
{
    struct cluster *old = core->cluster;
    hooks_leave_cluster(core);
    if (old == cluster)
        pods_impose(core);
    labels_impose(core, cluster);
    core->cluster = cluster;
    core->sched = sched_succeed(cluster, core->roster, move->meters);
    sched_set_time(core->sched, core->now);
    core->sched_since = core->now;
    core->statistics.work_us = 0;
    move_hosts(core, old);
    reservations_announce(core);
    lessons_teach(core);
    move_jobs(core, move);
    pods_follow_scheduler(core);
    hooks_follow_cluster(core);
    if (old != cluster)
        cluster_destroy(old);
    vec_free(&move->records);
    vec_free(&move->preemptors);
    vec_free(&move->waits);
    arena_free(&move->arena);
    free(move);
}
