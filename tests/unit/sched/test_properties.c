/* What must hold for any cluster and any jobs. A failure names its seed. */
#include <stdio.h>

#include "reference.h"
#include "sched/scheduler.h"

static const char *const placements[] = {"fragment", "pack", "dominant", "first"};

static void finish_one_at_random(void)
{
    size_t first = random_between(0, (uint32_t)world.jobs.count);
    for (size_t i = 0; i < world.jobs.count; i++) {
        struct test_job *job = world.jobs.at[(first + i) % world.jobs.count];
        if (is_running(job)) {
            finish(job);
            return;
        }
    }
}

static void flip_a_node(struct bitset *down)
{
    const struct node *node =
        world.cluster->nodes.at[random_between(0, (uint32_t)world.cluster->nodes.count - 1)];
    bool was_down = bitset_has(down, node->index);
    (was_down ? bitset_remove : bitset_add)(down, node->index);
    set_up(node->name, was_down);
}

static void compare_with_the_reference(uint64_t seed, uint32_t most_parts)
{
    char settings[64];
    snprintf(settings, sizeof settings, "PlacementPolicy=%s", placements[seed % 4]);
    random_seed(seed);
    given_random_cluster(settings, random_between(2, 8));
    struct bitset down = {0};
    for (int round = 0; round < 40; round++) {
        if (random_between(0, 9) == 0)
            flip_a_node(&down);
        if (random_between(0, 2) == 0)
            finish_one_at_random();
        struct plain_job plain = random_job(random_between(1, most_parts));
        const char *options = options_of(&plain), *why_not = refusal("%s", options);
        if (plainly_possible(&plain) == (*why_not != '\0'))
            fail_msg("seed %ju: %s: '%s'", (uintmax_t)seed, options, why_not);
        if (*why_not)
            continue;

        bool fits = plainly_fits(&plain, &down);
        struct test_job *job = submit("%s", options);
        if (is_running(job) != fits)
            fail_msg("seed %ju: %s: fits is %d", (uintmax_t)seed, options, fits);
        if (fits)
            check_given(&plain, job);
        else
            finish(job);
    }
    bitset_free(&down);
}

TEST(a_job_starts_exactly_when_some_way_to_place_it_exists)
{
    for (uint64_t seed = 0; seed < SOME_SEEDS(600); seed++)
        compare_with_the_reference(seed, 1);
}

TEST(so_does_a_job_of_several_parts)
{
    for (uint64_t seed = 1000; seed < 1000 + SOME_SEEDS(300); seed++)
        compare_with_the_reference(seed, 3);
}

TEST(the_order_of_parts_does_not_change_their_nodes)
{
    for (uint64_t seed = 0; seed < SOME_SEEDS(300); seed++) {
        char *nodes[2];
        for (int reversed = 0; reversed < 2; reversed++) {
            random_seed(seed);
            given_random_cluster("", 8);
            struct plain_job plain = random_job(3), other = plain;
            other.parts[0] = plain.parts[2];
            other.parts[2] = plain.parts[0];
            const char *options = options_of(reversed ? &other : &plain);
            nodes[reversed] =
                xstrdup(*refusal("%s", options) ? "" : nodes_of(submit("%s", options)));
        }
        assert_string_equal(nodes[0], nodes[1]);
        free(nodes[0]);
        free(nodes[1]);
    }
}

/* ---- Over time ---- */

/* For each job: the earliest start that a booking has ever promised it. */
static seconds promised[200];

static void note_promises(void)
{
    vec_each (booking, &world.sched->plan.bookings) {
        seconds *promise = &promised[booking->entry->ticket->job->id];
        *promise = MIN(*promise, booking->claim.span.from - EPOCH);
    }
}

/* If a job fits and waits, it is for the sake of a booking. */
static void check_that_room_is_used(const struct plain_job *plains, uint64_t seed)
{
    static const struct bitset none_down;
    vec_each (job, &world.jobs)
        if (!(*job)->ended && !is_running(*job) && !world.sched->plan.bookings.count &&
            plainly_fits(&plains[(*job)->job.id], &none_down))
            fail_msg("seed %ju: job %u fits, and waits", (uintmax_t)seed, (*job)->job.id);
}

/* `keeps_promises`: nothing that the run does entitles the policy to move a booking later. */
static void run_random_jobs(const char *settings, uint64_t seed, bool ends_early,
                            bool keeps_promises)
{
    static struct plain_job plains[ARRAY_LEN(promised)];
    random_seed(seed);
    given_random_cluster(settings, random_between(2, 8));
    for (size_t i = 0; i < ARRAY_LEN(promised); i++)
        promised[i] = FOREVER;

    for (bool busy = true; busy; run_until(world.now + MINUTE)) {
        for (uint32_t count = random_between(0, 2); count && world.jobs.count < 60; count--) {
            struct plain_job plain = random_job(random_between(0, 7) ? 1 : 2);
            if (!plainly_possible(&plain))
                continue;
            uint32_t minutes = random_between(1, 20);
            world.uid = random_between(1, 3);
            struct test_job *job = submit("-t %u %s", minutes, options_of(&plain));
            job->run_time = (ends_early ? random_between(1, minutes) : minutes) * MINUTE;
            plains[job->job.id] = plain;
            note_promises();
        }
        note_promises();
        if (world.sched->plan.depth)
            check_that_room_is_used(plains, seed);
        busy = world.jobs.count < 60;
        vec_each (job, &world.jobs)
            busy |= !(*job)->ended;
        if (world.now > 2 * DAY)
            fail_msg("%s, seed %ju: a job never starts", settings, (uintmax_t)seed);
    }
    vec_each (job, &world.jobs)
        if (keeps_promises && (*job)->started > promised[(*job)->job.id])
            fail_msg("%s, seed %ju: job %u was booked for %jd, and started at %jd", settings,
                     (uintmax_t)seed, (*job)->job.id, (intmax_t)promised[(*job)->job.id],
                     (intmax_t)(*job)->started);
}

TEST(backfill_delays_no_booking)
{
    for (uint64_t seed = 0; seed < SOME_SEEDS(100); seed++) {
        run_random_jobs("SchedulerPolicy=easy", seed, seed % 2, true);
        run_random_jobs("SchedulerPolicy=conservative", seed, seed % 2, true);
        run_random_jobs("SchedulerType=sched/backfill", seed, false, true);
    }
}

TEST(every_feasible_job_starts)
{
    static const char *const settings[] = {"SchedulerPolicy=fcfs", "SchedulerPolicy=sjf",
                                           "SchedulerPolicy=adaptive",
                                           "SchedulerType=sched/backfill\nPlanDepth=5"};
    for (uint64_t seed = 0; seed < SOME_SEEDS(200); seed++)
        run_random_jobs(settings[seed % ARRAY_LEN(settings)], seed, true, false);
}

static void submit_to_random_partitions(void)
{
    static const char *const partitions[] = {"all",   "all",      "left",
                                             "right", "left,all", "right,left"};
    const char *partition = partitions[random_between(0, ARRAY_LEN(partitions) - 1)];
    uint32_t nodes = random_between(1, 3), tasks = random_between(1, 4);
    uint32_t nice = random_between(0, 3) / 3, minutes = random_between(0, 20); /* 0 is no limit */
    struct test_job *job = submit("-p %s -N%u --ntasks-per-node=%u --nice=%u -t %u", partition,
                                  nodes, tasks, nice, minutes);
    job->run_time = (seconds)random_between(1, 20) * MINUTE;
}

TEST(every_job_starts_in_partitions_that_overlap)
{
    static const char *const policies[] = {"easy", "adaptive", "conservative", "easy\nPlanDepth=3"};
    for (uint64_t seed = 0; seed < SOME_SEEDS(200); seed++) {
        random_seed(seed);
        given(
            "SchedulerPolicy=%s\nNodeName=n[1-5] CPUs=4\nPartitionName=all Nodes=ALL Default=YES\n"
            "PartitionName=left Nodes=n[1-3] PriorityTier=2\nPartitionName=right Nodes=n[3-5]",
            policies[seed % ARRAY_LEN(policies)]);
        for (int i = 0; i < 60; i++) {
            submit_to_random_partitions();
            run_until(world.now + (seconds)random_between(0, 3) * MINUTE);
        }
        run_until(2 * DAY);
        vec_each (job, &world.jobs)
            if (!(*job)->ended)
                fail_msg("seed %ju: job %u never starts", (uintmax_t)seed, (*job)->job.id);
    }
}

/* The floors and the shortlist only save work. */
TEST(caches_do_not_change_the_answer_on_a_large_cluster)
{
    for (uint64_t seed = 0; seed < 2; seed++) {
        random_seed(seed);
        given_random_cluster(seed % 2 ? "PlacementPolicy=pack" : "", 400);
        struct test_job *probes[30];
        for (size_t i = 0; i < ARRAY_LEN(probes); i++) {
            struct plain_job plain = random_job(1);
            probes[i] = held("-t %u %s", random_between(1, 90), options_of(&plain));
        }
        for (int round = 0; round < 1000; round++) {
            struct test_job *probe = probes[random_between(0, ARRAY_LEN(probes) - 1)];
            struct demand *demand = probe->job.ticket->request->demands.at[0];
            if (demand->bar)
                continue;
            struct view cached = attempt_view(world.sched, probe->job.ticket, demand), plain;
            cached.span = (struct span){PRESENT, EPOCH + world.now + probe->job.time_limit};
            plain = cached;
            plain.among = &world.sched->fleet.usable;
            struct allocation *found[] = {place(&cached, demand), place(&plain, demand), NULL,
                                          NULL};
            assert_true(!found[0] == !found[1]);
            if (found[0] && shape_is_rigid(demand->shapes.at) && !world.sched->plan.bookings.count)
                assert_int_equal(found[0]->grants.at[0].node, found[1]->grants.at[0].node);

            struct span starts = {EPOCH + world.now + 1, NEVER};
            found[2] = place_earliest_live(&cached, demand, starts, probe->job.time_limit);
            found[3] = place_earliest(&plain, demand, starts, probe->job.time_limit);
            assert_int_equal(cached.span.from, plain.span.from);
            for (size_t i = 0; i < ARRAY_LEN(found); i++)
                allocation_destroy(found[i]);

            struct plain_job job = random_job(1);
            const char *options = options_of(&job);
            if (!*refusal("%s", options))
                submit("-t %u %s", random_between(1, 90), options);
            if (round % 40 == 0)
                run_until(world.now + MINUTE);
            if (round % 5 == 0)
                finish_one_at_random();
        }
    }
}
