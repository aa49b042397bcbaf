#include "run.h"

#include "commands.h"
#include "describe.h"
#include "host.h"
#include "nemesis.h"
#include "workload.h"

enum {
    TURNS = 36
};

/* For a queue in which nothing starts or ends. It covers every wait that a job asks for. What the
 * controller dated before its clock was set back comes that much later. */
static millis patience(const struct world *world)
{
    return MINUTES(15) + SECONDS(MAX(world->controller->latest_time - controller_clock(world), 0));
}

/* Faults often come a moment after a command, while its messages and its commit are under way. */
static void storm(struct world *world)
{
    millis pace = SECONDS(between(world, 2, 20));
    size_t turns_to_a_fault = between(world, 1, 4);
    for (int turn = 0; turn < TURNS; turn++) {
        workload_take_turn(world);
        world_run(world, between(world, 0, one_in(world, 2) ? 20 : pace));
        if (one_in(world, turns_to_a_fault))
            nemesis_strike(world);
        world_run(world, between(world, 0, one_in(world, 2) ? 20 : pace));
        if (one_in(world, 8))
            audit_memory(world);
    }
}

/* The operators undo all that could keep a job from starting. */
static void mend(struct world *world)
{
    TRACE(world, "the faults stop");
    world->is_calm = true;
    for (int i = 0; i < NODES; i++)
        world->hosts[i].is_broken = false;
    while (!controller_is_settled(world) || world->now < world->controller->disk_full_until)
        world_run(world, SECONDS(1));
    world_run(world, MINUTES(1)); /* for commands that are still on their way */

    if (world->site->in_force.lacks_last_node) {
        site_edit(world);
        run_reconfigure(world);
    }
    if (has(world, PARTITIONS)) {
        run_update_partition(world, "main", "State=UP");
        run_update_partition(world, "high", "State=UP");
        run_update_partition(world, "east", "State=UP");
    }
    if (has(world, LIMITS))
        workload_lift_limits(world);
}

static bool is_out_of_service(const NodeRecord *node)
{
    return node && (node->down || node->drain || node->n_drained_devices);
}

static void resume_nodes(struct world *world)
{
    for (int i = 0; i < NODES; i++)
        if (is_out_of_service(world->store->nodes[i]))
            run_update_nodes(world, world->hosts[i].name, "State=RESUME GresResume=ALL");
}

/* Returns one of the jobs that have not ended, or NULL. */
static const JobRecord *help_jobs_along(struct world *world, bool is_idle)
{
    const JobRecord *left = NULL;
    vec_each (row, &world->store->jobs) {
        const JobRecord *job = *row;
        if (!job || job->end_time)
            continue;
        if (job->hold)
            run_act(world, ACT__VERB__RELEASE, job->id, "", "");
        else if (job->state == JOB_STATE__SUSPENDED)
            run_act(world, ACT__VERB__RESUME, job->id, "", "");
        if (is_idle && audit_may_wait_for_good(world, job))
            run_act(world, ACT__VERB__CANCEL, job->id, "", "");
        left = left ? left : job;
    }
    return left;
}

static void drain(struct world *world)
{
    const struct audit *audit = world->audit;
    millis began = world->now, longest_wait = patience(world), wait = 0;
    for (const JobRecord *left; (left = help_jobs_along(world, wait && !audit->holding.count));) {
        if (wait > longest_wait)
            audit_fail_stuck(world, left);
        EXPECT(world, world->now < MINUTES(5 * 60), "the queue never drains: %s",
               job_text(world, left));
        resume_nodes(world);
        world_run(world, SECONDS(20));
        wait = MAX(world->now - MAX(began, audit->last_progress) - SECONDS(20), 0);
    }
}

/* Nodes come back and hear of what they missed, and jobs leave memory. */
static void wind_down(struct world *world)
{
    millis deadline = world->now + patience(world);
    for (const char *left; (left = audit_find_leftover(world));) {
        EXPECT(world, world->now < deadline, "%s is left behind", left);
        world_run(world, SECONDS(30));
    }
}

void run_play(struct world *world, const char *folder)
{
    site_open(world, folder);
    store_open(world);
    audit_open(world);
    controller_open(world);
    hosts_open(world);
    world->is_calm = true;
    workload_enrol(world);
    world_run(world, SECONDS(1));
    world->is_calm = false;

    storm(world);
    mend(world);
    drain(world);
    audit_every_task_ended(world);
    wind_down(world);

    hosts_close(world);
    controller_close(world);
    audit_close(world);
    store_close(world);
}
