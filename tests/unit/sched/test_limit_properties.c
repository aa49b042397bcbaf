/* Random limits on random clusters, against plain sums and a search of every set of nodes. */
#include <stdio.h>

#include "base/sizes.h"
#include "base/text.h"
#include "limited.h"
#include "reference.h"

enum {
    NODES = 5,
    USERS = 3,
    JOBS = 40,
};

static const char *const policies[] = {"easy", "conservative", "adaptive", "easy\nPlanDepth=4",
                                       "fcfs", "sjf"};

enum kind {
    CPUS,
    GPUS,
    TYPE_A,
    TYPE_B,
    NODE_COUNT,
    JOB_COUNT,
    KINDS,
};

static const char *const names[] = {"cpu", "gres/gpu", "gres/gpu:a", "gres/gpu:b", "node"};

/* In thousandths, or -1. The first is the account's, and then there is one for each user. */
static int64_t most[1 + USERS][KINDS];

struct use {
    int64_t of[KINDS];
    uint32_t nodes; /* a bit for each */
};

static void limit_to(uid_t uid, enum kind kind, int64_t count)
{
    const char *who = uid ? arena_printf(&world.arena, "user:u%u", uid) : "account:lab";
    most[uid][kind] = count < 0 ? -1 : count * MILLI;
    if (kind == JOB_COUNT)
        set_limit(who, "GrpJobs=%jd", (intmax_t)count);
    else
        set_limit(who, "GrpTRES=%s=%jd", names[kind], (intmax_t)count);
}

static void given_random_limits(const char *policy, bool without_bookings)
{
    static const uint32_t highest[KINDS] = {14, 8, 5, 5, 3, 4};
    char settings[64];
    snprintf(settings, sizeof settings, "SchedulerPolicy=%s", policy);
    given_random_cluster(settings, NODES);
    QosRecord normal = qos_record("normal");
    normal.no_reserve = without_bookings;
    put_qos(&normal);
    for (uid_t uid = 0; uid <= USERS; uid++)
        for (enum kind kind = 0; kind < KINDS; kind++)
            limit_to(uid, kind,
                     random_between(0, 3) ? -1 : (int64_t)random_between(1, highest[kind]) + !uid);
}

static struct use use_by(uid_t uid)
{
    struct use use = {0};
    vec_each (job, &world.jobs) {
        if (!is_running(*job) || (uid && (*job)->job.owner->uid != uid))
            continue;
        for (enum kind kind = 0; kind < NODE_COUNT; kind++)
            use.of[kind] += holding(*job, names[kind]);
        use.of[JOB_COUNT] += MILLI;
        vec_each (grant, &(*job)->job.allocation->grants)
            use.nodes |= 1U << grant->node;
    }
    return use;
}

static bool is_within(uid_t uid, const struct use *more)
{
    struct use use = use_by(uid);
    use.of[NODE_COUNT] = (int64_t)__builtin_popcount(use.nodes | more->nodes) * MILLI;
    for (enum kind kind = 0; kind < KINDS; kind++)
        if (most[uid][kind] >= 0 && use.of[kind] + more->of[kind] > most[uid][kind])
            return false;
    return true;
}

static void check_no_limit_is_exceeded(uint64_t seed)
{
    for (uid_t uid = 0; uid <= USERS; uid++)
        if (!is_within(uid, &(struct use){0}))
            fail_msg("seed %ju: the limits of %u are exceeded", (uintmax_t)seed, uid);
}

/* Ends a job, raises a limit, or lets a minute pass. */
static void disturb(void)
{
    uid_t uid = random_between(0, USERS);
    enum kind kind = random_between(0, KINDS - 1);
    uint32_t way = random_between(0, 9);
    if (way < 2 && world.jobs.count)
        finish(world.jobs.at[random_between(0, (uint32_t)world.jobs.count - 1)]);
    else if (way == 2 && most[uid][kind] >= 0)
        limit_to(uid, kind, most[uid][kind] / MILLI + 1);
    run_until(world.now + (way > 4 ? MINUTE : 0));
}

/* ---- Jobs that ask the same of each node, for which every way can be tried ---- */

static struct plain_part asked[JOBS];

static bool add_node(const struct plain_part *part, uint32_t index, bool if_idle, struct use *use)
{
    const struct node *node = world.cluster->nodes.at[index];
    const char *type = node->devices.count ? node->devices.at[0].type : "";
    int64_t cpus = part->exclusive ? node->cpus : part->cpus_per_task;
    int64_t gpus = part->exclusive ? (int64_t)node->devices.count : part->gpus_per_node;
    struct node_use busy = sched_node_use(world.sched, index);
    int64_t free_gpus = 0;
    for (size_t i = 0; i < node->devices.count; i++)
        free_gpus += if_idle || !busy.device_milli[i];
    use->of[CPUS] += cpus * MILLI;
    use->of[GPUS] += gpus * MILLI;
    use->of[text_equal(type, "a") ? TYPE_A : TYPE_B] += gpus * MILLI;
    return MAX(cpus, part->cpus_per_task) <=
               node->cpus - (if_idle ? 0 : (int64_t)busy.cpu_milli / MILLI) &&
           MAX(gpus, part->gpus_per_node) <= free_gpus &&
           (!part->gpu_type || text_equal(type, part->gpu_type));
}

static bool could_start(const struct test_job *job, bool if_idle)
{
    const struct plain_part *part = &asked[job->job.id - 1];
    for (uint32_t nodes = 1; nodes < 1U << NODES; nodes++) {
        struct use use = {.of[JOB_COUNT] = MILLI, .nodes = nodes};
        bool fits = (uint32_t)__builtin_popcount(nodes) == part->min_nodes;
        for (uint32_t node = 0; fits && node < NODES; node++)
            fits = !(nodes >> node & 1) || add_node(part, node, if_idle, &use);
        if (fits && is_within(0, &use) && is_within(job->job.owner->uid, &use))
            return true;
    }
    return false;
}

static void submit_even_job(void)
{
    struct plain_job plain = {.count = 1};
    struct plain_part *part = plain.parts;
    *part =
        (struct plain_part){.tasks_per_node = 1, .memory_mib = 1, .required = -1, .excluded = -1};
    part->min_nodes = random_between(0, 1) ? 1 : random_between(1, 3);
    part->max_nodes = part->min_nodes + (random_between(0, 3) ? 0 : 2);
    part->cpus_per_task = random_between(1, 3);
    part->gpus_per_node = random_between(0, 2);
    part->gpu_type = part->gpus_per_node && !random_between(0, 3) ? "a" : NULL;
    part->exclusive = !random_between(0, 7);
    asked[world.jobs.count] = *part;
    world.uid = random_between(1, USERS);
    struct test_job *job = held("-t %u %s", random_between(1, 12), options_of(&plain));
    struct error err;
    if (sched_admit(world.sched, &job->job, NULL, &err) < 0)
        finish(job);
    else
        sched_enqueue(world.sched, &job->job);
}

/* One that could start may wait only for the sake of one that lacks nothing but room. */
static void check_the_waiting(uint64_t seed, bool without_bookings)
{
    const struct test_job *startable = NULL;
    bool any_lacks_room = false;
    vec_each (next, &world.jobs) {
        const struct test_job *job = *next;
        if (job->ended || is_running(job))
            continue;
        bool is_held = *breach_of(job), is_by_nodes = strstr(breach_of(job), "=node=");
        if (is_held ? !is_by_nodes && could_start(job, true) : !could_start(job, true))
            fail_msg("seed %ju: job %u waits for %s", (uintmax_t)seed, job->job.id, reason_of(job));
        if (could_start(job, false))
            startable = job;
        else
            any_lacks_room |= !is_held;
    }
    if (startable && (without_bookings || !any_lacks_room))
        fail_msg("seed %ju: job %u could start, and waits for %s", (uintmax_t)seed,
                 startable->job.id, reason_of(startable));
}

static void run_even_jobs(uint64_t seed, const char *policy, bool without_bookings)
{
    random_seed(seed);
    given_random_limits(policy, without_bookings);
    for (int step = 0; step < 2 * JOBS; step++) {
        if (step < JOBS)
            submit_even_job();
        disturb();
        check_no_limit_is_exceeded(seed);
        /* Asking parks jobs too, so the pass must be right without it. */
        if (seed % 2 || step % 16 == 15)
            check_the_waiting(seed, without_bookings);
    }
}

TEST(a_job_starts_exactly_when_its_limits_and_the_room_allow)
{
    for (uint64_t seed = 0; seed < SOME_SEEDS(400); seed++)
        run_even_jobs(seed, policies[seed / 2 % 4], true);
}

TEST(no_job_waits_behind_one_that_is_held)
{
    for (uint64_t seed = 0; seed < SOME_SEEDS(400); seed++)
        run_even_jobs(seed, policies[seed / 2 % ARRAY_LEN(policies)], false);
}

TEST(a_job_is_tried_again_when_its_payer_swaps_nodes_or_a_type_comes_free)
{
    run_even_jobs(1222, "easy\nPlanDepth=4", true);
    run_even_jobs(883, "easy\nPlanDepth=4", false);
}

/* ---- Jobs of any shape ---- */

TEST(no_limit_is_exceeded_and_every_job_runs_once_they_are_lifted)
{
    for (uint64_t seed = 0; seed < SOME_SEEDS(300); seed++) {
        random_seed(seed);
        given_random_limits(policies[seed % ARRAY_LEN(policies)], false);
        for (int step = 0; step < 3 * JOBS; step++) {
            struct plain_job plain = random_job(random_between(0, 4) ? 1 : 2);
            world.uid = random_between(1, USERS);
            if (step < JOBS && !*refusal("%s", options_of(&plain))) {
                struct test_job *job = submit("-t %u %s", random_between(1, 9), options_of(&plain));
                if (is_running(job))
                    check_given(&plain, job);
            }
            disturb();
            check_no_limit_is_exceeded(seed);
        }
        run_until(DAY);
        vec_each (job, &world.jobs)
            if (!(*job)->ended && !*breach_of(*job))
                fail_msg("seed %ju: job %u waits for %s on an idle cluster", (uintmax_t)seed,
                         (*job)->job.id, reason_of(*job));

        for (uid_t uid = 0; uid <= USERS; uid++)
            for (enum kind kind = 0; kind < KINDS; kind++)
                limit_to(uid, kind, -1);
        run_until(2 * DAY);
        vec_each (job, &world.jobs)
            assert_true((*job)->ended);
    }
}
