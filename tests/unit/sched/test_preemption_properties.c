/* Preemption on small random clusters, against plain sums and a search of every set of victims.
 * The world itself checks that no start goes over capacity. */
#include "base/sizes.h"
#include "world.h"

enum {
    MOST_NODES = 3,
    GPUS = 4,
    CPUS = 8,
    MOST_SEARCHED = 12,
};

static const char *const policies[] = {"adaptive", "easy", "conservative", "fcfs"};

static struct ask {
    uint32_t nodes, gpus, cpus, tier;
} asks[256]; /* by job id */

static size_t decisions;

static void given_tiers(const char *keys, uint32_t grace)
{
    given("%s\nSchedulerPolicy=%s\nNodeName=n[1-%u] CPUs=%d Gres=gpu:%d\n"
          "PartitionName=DEFAULT Nodes=ALL GraceTime=%u\nPartitionName=t1 Default=YES\n"
          "PartitionName=t2 PriorityTier=2\nPartitionName=t3 PriorityTier=3\n",
          keys, policies[random_between(0, ARRAY_LEN(policies) - 1)], random_between(1, MOST_NODES),
          CPUS, GPUS, grace);
}

static struct test_job *submit_ask(struct ask ask, const char *account)
{
    asks[world.jobs.count + 1] = ask;
    return submit("-N%u --gres=gpu:%u -c%u -p t%u -A %s", ask.nodes, ask.gpus, ask.cpus, ask.tier,
                  account);
}

static struct ask random_ask(uint32_t most_gpus, uint32_t tier)
{
    uint32_t nodes = random_between(0, 3) ? 1 : random_between(1, world.cluster->nodes.count);
    return (struct ask){nodes, random_between(1, most_gpus), random_between(1, 2 * most_gpus),
                        tier};
}

/* With the jobs gone whose ids have a bit set. */
static bool fits_without(struct ask ask, uint64_t gone)
{
    uint32_t gpus[MOST_NODES] = {0}, cpus[MOST_NODES] = {0}, holders = 0;
    vec_each (job, &world.jobs) {
        job_id id = (*job)->job.id;
        if (!is_running(*job) || gone >> id & 1)
            continue;
        vec_each (grant, &(*job)->job.allocation->grants) {
            gpus[grant->node] += asks[id].gpus;
            cpus[grant->node] += asks[id].cpus;
        }
    }
    for (size_t node = 0; node < world.cluster->nodes.count; node++)
        holders += gpus[node] + ask.gpus <= GPUS && cpus[node] + ask.cpus <= CPUS;
    return holders >= ask.nodes;
}

static uint64_t prey_of(struct ask ask)
{
    uint64_t prey = 0;
    vec_each (job, &world.jobs)
        if (is_running(*job) && asks[(*job)->job.id].tier < ask.tier)
            prey |= UINT64_C(1) << (*job)->job.id;
    return prey;
}

/* Victims, then tiers, then GPUs. */
static uint64_t price_of(uint64_t victims)
{
    uint64_t price = 0;
    for (job_id id = 1; id < 64; id++)
        if (victims >> id & 1)
            price += (1 << 20) + (asks[id].tier << 10) + asks[id].gpus * asks[id].nodes;
    return price;
}

static void check_against_every_set(const struct decision *decision)
{
    struct ask ask = asks[decision->job->id];
    uint64_t prey = prey_of(ask), chosen = 0;
    for (size_t i = 0; i < decision->victim_count; i++)
        chosen |= UINT64_C(1) << decision->victims[i].job->id;
    assert_int_equal(chosen & ~prey, 0);
    assert_true(fits_without(ask, chosen));
    assert_true(__builtin_popcountll(prey) <= MOST_SEARCHED);
    for (uint64_t set = prey; set; set = (set - 1) & prey)
        assert_false(fits_without(ask, set) && price_of(set) < price_of(chosen));
    assert_false(chosen && fits_without(ask, 0));
    decisions++;
}

TEST(the_victims_are_the_best_set_and_go_exactly_when_that_lets_the_job_start)
{
    decisions = 0;
    for (uint64_t seed = 0; seed < SOME_SEEDS(400); seed++) {
        random_seed(seed);
        given_tiers("PreemptType=preempt/partition_prio\nPreemptMode=CANCEL", 0);
        world.on_preempt = check_against_every_set;
        for (int i = 0; i < 40; i++) {
            struct ask ask =
                random_ask(i % 4 == 3 ? GPUS : 2, i % 4 == 3 ? random_between(2, 3) : 1);
            bool can_start = fits_without(ask, prey_of(ask));
            struct test_job *job = submit_ask(ask, "lab");
            assert_int_equal(is_running(job), can_start);
            struct test_job *other = world.jobs.at[random_between(0, (uint32_t)i)];
            if (!can_start)
                finish(job);
            if (!random_between(0, 2))
                finish(other);
        }
    }
    assert_true(decisions > SOME_SEEDS(1000));
}

static uint64_t lent; /* by job id */

static void check_that_only_the_lent_go(const struct decision *decision)
{
    uint64_t chosen = 0;
    for (size_t i = 0; i < decision->victim_count; i++)
        chosen |= UINT64_C(1) << decision->victims[i].job->id;
    assert_int_equal(chosen & ~lent, 0);
    for (uint64_t rest = chosen; rest; rest &= rest - 1)
        assert_false(fits_without(asks[decision->job->id], chosen & ~(rest & -rest)));
    decisions++;
}

static void toggle_loan(struct test_job *job)
{
    if (!is_running(job))
        return;
    lent ^= UINT64_C(1) << job->job.id;
    sched_lend(world.sched, &job->job, lent >> job->job.id & 1);
    run_until(world.now + 1);
}

TEST(a_job_starts_exactly_when_those_that_are_lent_make_room_for_it)
{
    decisions = 0;
    for (uint64_t seed = 0; seed < SOME_SEEDS(300); seed++) {
        random_seed(seed);
        given_tiers("", 0);
        world.on_preempt = check_that_only_the_lent_go;
        lent = 0;
        for (uint32_t i = 0; i < 40; i++) {
            struct ask ask = random_ask(i % 4 == 3 ? GPUS : 2, random_between(1, 3));
            struct test_job *job = submit_ask(ask, "lab");
            for (int turn = 0; turn < 3; turn++) {
                assert_true(is_running(job) || job->preempted_by || !fits_without(ask, lent));
                toggle_loan(world.jobs.at[random_between(i > 8 ? i - 8 : 0, i)]);
            }
            if (!is_running(job))
                finish(job);
            if (!random_between(0, 2))
                finish(world.jobs.at[random_between(0, i)]);
        }
    }
    assert_true(decisions > SOME_SEEDS(500));
}

static const char *const accounts[] = {"a", "b", "c"};
static uint64_t guaranteed[ARRAY_LEN(accounts)];

static void guarantee(size_t team)
{
    Limit limit = LIMIT__INIT, *limits = &limit;
    limit.kind = LIMIT__KIND__GUARANTEED_TRES;
    limit.tres = "gres/gpu";
    limit.value = (guaranteed[team] = random_between(0, GPUS)) * MILLI;
    AssociationRecord record = ASSOCIATION_RECORD__INIT;
    record.account = accounts[team];
    record.n_limits = 1;
    record.limits = &limits;
    roster_put_association(world.roster, &record);
    sched_follow_roster(world.sched);
}

static size_t team_of(const struct job *job)
{
    return (size_t)(*job->owner->account - 'a');
}

static void check_that_lenders_keep_their_own(const struct decision *decision)
{
    uint64_t used[ARRAY_LEN(accounts)] = {0};
    vec_each (job, &world.jobs)
        if ((is_running(*job) && !(*job)->preempted_by) || sched_pledged(&(*job)->job))
            used[team_of(&(*job)->job)] += asks[(*job)->job.id].gpus * asks[(*job)->job.id].nodes;
    for (size_t i = 0; !world.cluster->settings.preempt.type && i < decision->victim_count; i++) {
        const struct job *victim = decision->victims[i].job;
        used[team_of(victim)] -= asks[victim->id].gpus * asks[victim->id].nodes;
        assert_true(used[team_of(victim)] >= guaranteed[team_of(victim)]);
    }
    decisions++;
}

TEST(victims_that_come_back_settle_down_and_every_preemptor_starts)
{
    static const char *const modes[] = {"",
                                        "PreemptType=preempt/partition_prio\nPreemptMode=REQUEUE"};
    decisions = 0;
    for (uint64_t seed = 0; seed < SOME_SEEDS(300); seed++) {
        random_seed(seed);
        given_tiers(modes[seed % 2], random_between(0, 1) * 30);
        world.on_preempt = check_that_lenders_keep_their_own;
        for (size_t team = 0; team < ARRAY_LEN(accounts); team++)
            guarantee(team);
        for (int i = 0; i < 20; i++) {
            submit_ask(random_ask(2, random_between(1, 3)), accounts[random_between(0, 2)]);
            run_until(world.now + random_between(0, 20));
        }
        for (bool is_settled = false; !is_settled;) {
            run_until(world.now + MINUTE);
            is_settled = true;
            for (size_t i = 0; i < world.jobs.count; i++) {
                struct test_job *job = world.jobs.at[i];
                if (!job->requeues || !job->ended)
                    continue;
                job->requeues = is_settled = false;
                assert_true(world.jobs.at[job->preempted_by - 1]->started >= 0);
                assert_true(world.jobs.count < 100);
                submit_ask(asks[job->job.id], job->job.owner->account);
            }
        }
    }
    assert_true(decisions > SOME_SEEDS(500));
}
