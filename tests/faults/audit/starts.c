/* When a job may start: holds, dependencies, throttles, partitions, nodes and reservations. */
#include "audit/audit.h"
#include "describe.h"

const ReservationRecord *stored_reservation(struct world *world)
{
    const Entry *entry = store_entry(world, "reservation", RESERVATION_NAME);
    return entry ? MESSAGE_UNPACK(&world->scratch, reservation_record, entry->value.data,
                                  entry->value.len)
                 : NULL;
}

bool stored_partition_is_up(struct world *world, const char *name)
{
    const Entry *entry = store_entry(world, "partition", name);
    const UpdatePartition *update = entry ? MESSAGE_UNPACK(&world->scratch, update_partition,
                                                           entry->value.data, entry->value.len)
                                          : NULL;
    return !update || text_equal(update->assignments[0]->value, "UP");
}

/* A job that met a condition may have been requeued since, so it is enough that it ever did. */
static bool dependency_was_met(const struct world *world, const char *dependency)
{
    const struct submission *target =
        audit_submission_of(world, (job_id)strtoul(strchr(dependency, ':') + 1, NULL, 10));
    if (text_starts_with(dependency, "after:"))
        return target->ever_started == target->tasks;
    if (text_starts_with(dependency, "afterok:"))
        return target->ever_completed == target->tasks;
    return target->ever_ended == target->tasks &&
           (text_starts_with(dependency, "afterany:") || target->ever_failed);
}

static bool is_within_throttle(const struct world *world, const struct start *start)
{
    const char *throttle = strchr(start->spec->array, '%');
    uint32_t running = 0;
    vec_each (other, &world->audit->holding)
        running += (*other)->submission == start->life->submission;
    return !throttle || running <= strtoul(throttle + 1, NULL, 10);
}

/* A start is made firm before the jobs that waited for it are scheduled, in a pass of their own. */
static bool may_have_two_passes(const struct world *world, const Batch *batch)
{
    for (size_t i = 0; i < batch->n_jobs; i++)
        if (strstr(audit_submission_of(world, batch->jobs[i]->id)->spec->dependency, "after:"))
            return true;
    return false;
}

/* Within one pass, and by a job that was not waiting for this very start. */
static bool is_preempted_needlessly(const struct world *world, const struct start *start)
{
    job_id preemptor = start->job->preempted_by;
    return preemptor && start->causes->turns == 1 && !may_have_two_passes(world, start->batch) &&
           !*audit_submission_of(world, preemptor)->spec->dependency;
}

static void check_turn(struct world *world, const struct start *start)
{
    const JobRecord *job = start->job;
    const JobSpec *spec = start->spec;
    bool was_held = start->before ? start->before->hold : spec->hold && !job->array_id;
    EXPECT_START(world, start, !(was_held || job->hold) || start_follows(start, REQUEST__BODY_ACT),
                 "though it is held");
    EXPECT_START(world, start, world->controller->latest_time >= spec->begin,
                 "before its begin time");
    EXPECT_START(world, start, !spec->deadline || job->start_time <= spec->deadline,
                 "after its deadline");
    EXPECT_START(world, start, !*spec->dependency || dependency_was_met(world, spec->dependency),
                 "before its dependency is met");
    EXPECT_START(world, start, is_within_throttle(world, start), "past its array's throttle");
    EXPECT_START(world, start, !is_preempted_needlessly(world, start),
                 "and is preempted in the same breath");
}

static bool changes_node(const Batch *batch, const char *name)
{
    for (size_t i = 0; i < batch->n_nodes; i++)
        if (text_equal(batch->nodes[i]->name, name))
            return true;
    return false;
}

static void check_in_service(struct world *world, const struct start *start, const NodeGrant *grant)
{
    const NodeRecord *node = world->store->nodes[node_named(grant->node)];
    if (changes_node(start->batch, grant->node))
        return;
    EXPECT_START(world, start, node && !node->down && !node->drain,
                 "on a node that is out of service");
    for (size_t i = 0; i < node->n_drained_devices; i++)
        for (size_t k = 0; k < grant->n_devices; k++)
            EXPECT_START(world, start,
                         grant->devices[k]->number != node->drained_devices[i]->number,
                         "on a drained GPU");
}

static bool changes_reservation(const Batch *batch)
{
    for (size_t i = 0; i < batch->n_entries; i++)
        if (text_equal(batch->entries[i]->family, "reservation"))
            return true;
    return false;
}

static void check_reservation(struct world *world, const struct start *start,
                              const NodeGrant *grant)
{
    const JobRecord *job = start->job;
    const ReservationRecord *kept = stored_reservation(world);
    int node = node_named(grant->node);
    /* Its nodes are one range: n[3-6]. */
    bool has_node = kept && node >= kept->nodes[2] - '0' && node <= kept->nodes[4] - '0';
    if (*start->spec->parts[grant->part]->reservation)
        EXPECT_START(world, start,
                     has_node && text_list_has(kept->users, job->user) &&
                         world->controller->latest_time >= kept->start_time &&
                         job->start_time <= kept->end_time,
                     "outside its reservation");
    else if (has_node && !*start->spec->parts[0]->reservation &&
             !start_follows(start, REQUEST__BODY_ACT))
        EXPECT_START(world, start,
                     job->start_time >= kept->end_time ||
                         job->start_time + job->time_limit <= kept->start_time,
                     "in the way of a reservation");
}

void audit_start(struct world *world, const struct start *start)
{
    const JobRecord *job = start->job;
    check_turn(world, start);
    bool knows_partitions =
        !start->causes->reconfigured && !start_follows(start, REQUEST__BODY_UPDATE_PARTITION);
    for (size_t i = 0; knows_partitions && i < job->n_parts; i++)
        EXPECT_START(world, start, stored_partition_is_up(world, job->parts[i]->partitions),
                     "in a partition that is down");
    for (size_t i = 0; i < job->n_grants; i++) {
        check_in_service(world, start, job->grants[i]);
        if (!changes_reservation(start->batch))
            check_reservation(world, start, job->grants[i]);
    }
    audit_placement(world, start);
    if (!job->end_time)
        audit_limits(world, start);
}
