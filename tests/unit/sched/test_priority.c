/* Multifactor priority and fair share, and how they combine with the queue policies. */
#include <math.h>

#include "base/sizes.h"
#include "base/text.h"
#include "sched/meters.h"
#include "world.h"

#define MULTIFACTOR "PriorityType=priority/multifactor "
#define assert_near(value, expected) assert_float_equal(value, expected, 1e-4 * fabs(expected))

static struct association *put(const char *account, const char *parent, uid_t uid, int shares)
{
    AssociationRecord record = ASSOCIATION_RECORD__INIT;
    record.account = account;
    record.parent = parent;
    record.user = uid ? arena_printf(&world.arena, "u%u", uid) : "";
    record.shares = (uint32_t)MAX(shares, 0);
    record.shares_with_parent = shares < 0;
    struct association *association = roster_put_association(world.roster, &record);
    sched_follow_roster(world.sched);
    return association;
}

static struct qos *put_qos(QosRecord record)
{
    struct qos *qos = roster_put_qos(world.roster, &record);
    sched_follow_roster(world.sched);
    return qos;
}

static QosRecord qos_named(const char *name)
{
    QosRecord record = QOS_RECORD__INIT;
    record.name = name;
    record.usage_factor = 1;
    return record;
}

static struct test_job *submit_as(uid_t uid, const char *options)
{
    world.uid = uid;
    return submit("%s", options);
}

static uint32_t priority_of(const struct test_job *job)
{
    return sched_outlook(world.sched, &job->job, &world.arena).priority;
}

static const AssociationShare *share_of(const char *account, const char *user)
{
    const ShareListing *listing = sched_list_shares(world.sched, &world.arena);
    for (size_t i = 0; i < listing->n_associations; i++)
        if (text_equal(listing->associations[i]->account, account) &&
            text_equal(listing->associations[i]->user, user))
            return listing->associations[i];
    fail_msg("no association %s/%s", account, user);
    abort();
}

/* ---- Usage ---- */

TEST(usage_accrues_while_a_job_runs_and_then_halves_with_each_half_life)
{
    given("PriorityDecayHalfLife=1:00:00\nNodeName=n CPUs=4\n");
    submit_as(1, "-A lab -n2 -t 60");
    run_until(HOUR);
    double used = 2 * HOUR / M_LN2 / 2;
    assert_near(share_of("lab", "u1")->raw_usage, used);
    run_until((seconds)3 * HOUR);
    assert_near(share_of("root", "")->raw_usage, used / 4);
}

TEST(a_qos_scales_usage_and_may_keep_its_own_from_decaying)
{
    given("PriorityDecayHalfLife=1\nNodeName=n CPUs=4\n");
    QosRecord record = qos_named("dear");
    record.usage_factor = 3;
    record.no_decay = true;
    struct meters *meters = sched_meters(world.sched);
    struct meter *meter = qos_meter(meters, put_qos(record));
    submit("-q dear -t 2");
    run_until(MINUTE);
    record.usage_factor = 0.5;
    put_qos(record);
    run_until(DAY);
    assert_near(meter_used(meters, meter, TRES_CPU), 3.5 * MINUTE * MILLI);
    assert_near(meter_wall(meters, meter), 2.0 * MINUTE);
}

TEST(usage_follows_an_account_that_moves_and_a_reset_leaves_its_siblings)
{
    given("PriorityDecayHalfLife=0\nNodeName=n CPUs=4\n");
    put("a", "", 0, 1);
    put("b", "", 0, 1);
    struct association *lab = put("lab", "a", 0, 1);
    submit_as(1, "-A lab -t 2");
    submit_as(2, "-A b -t 1");
    run_until(MINUTE);
    put("lab", "b", 0, 1);
    run_until(HOUR);
    assert_int_equal(share_of("a", "")->raw_usage, 0);
    assert_int_equal(share_of("b", "")->raw_usage, 3 * MINUTE);
    meters_reset_association(sched_meters(world.sched), lab);
    assert_int_equal(share_of("root", "")->raw_usage, MINUTE);
}

TEST(each_reset_period_forgets_what_came_before_its_midnight)
{
    /* The clock starts at 08:00 on Friday 15 January 2027. */
    static const struct {
        const char *period;
        seconds days;
    } cases[] = {{"DAILY", 1}, {"WEEKLY", 2}, {"MONTHLY", 17}, {"QUARTERLY", 76}, {"YEARLY", 351}};
    setenv("TZ", "UTC", 1);
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        given("PriorityDecayHalfLife=0 PriorityUsageResetPeriod=%s\nNodeName=n\n", cases[i].period);
        seconds midnight = cases[i].days * DAY - (seconds)8 * HOUR;
        submit("-t 400-0");
        run_until(midnight - 1);
        assert_int_equal(share_of("root", "")->raw_usage, midnight - 1);
        run_until(midnight + 5);
        assert_int_equal(share_of("root", "")->raw_usage, 5);
    }
}

/* ---- Fair share ---- */

/* Account a has 3 shares and has used 60%; b has 1 and has used 40%. */
static void given_two_accounts(const char *settings)
{
    given(MULTIFACTOR "PriorityDecayHalfLife=0 %s\nNodeName=n CPUs=10\n", settings);
    put("a", "", 0, 3);
    put("b", "", 0, 1);
    put("a", "", 1, 1);
    put("a", "", 2, 1);
    put("b", "", 3, 1);
    put("b", "", 4, 1);
    submit_as(1, "-A a -n5 -t1");
    submit_as(2, "-A a -n1 -t1");
    submit_as(3, "-A b -n4 -t1");
    run_until(HOUR);
}

TEST(fair_tree_puts_every_user_of_the_less_served_account_first)
{
    given_two_accounts("");
    assert_near(share_of("a", "")->level, 1.25);
    assert_near(share_of("a", "u2")->factor, 1.0);
    assert_near(share_of("a", "u1")->factor, 0.75);
    assert_near(share_of("b", "u4")->factor, 0.5);
    assert_near(share_of("b", "u3")->factor, 0.25);
    put("a", "", 0, -1); /* its users now stand beside b */
    assert_near(share_of("a", "u1")->normal_shares, 1.0 / 3);
    assert_near(share_of("a", "u1")->factor, 0.25);
}

TEST(the_classic_formula_blends_a_users_usage_with_their_accounts)
{
    given_two_accounts("PriorityFlags=NO_FAIR_TREE FairShareDampeningFactor=2");
    assert_near(share_of("a", "u1")->effective_usage, 0.55);
    assert_near(share_of("a", "u1")->factor, exp2(-0.55 / 0.375 / 2));
    assert_near(share_of("b", "u4")->factor, exp2(-0.2 / 0.125 / 2));
    given_two_accounts("PriorityFlags=DEPTH_OBLIVIOUS");
    assert_near(share_of("b", "u3")->factor, exp2(-1.6 * 2));
}

TEST(dominant_resource_fairness_counts_the_scarcest_thing_that_each_used)
{
    for (int by_dominant = 0; by_dominant < 2; by_dominant++) {
        given(MULTIFACTOR "%s\nNodeName=n CPUs=16 Gres=gpu:2\n",
              by_dominant ? "PriorityFlags=DOMINANT_RESOURCE" : "");
        submit_as(1, "-c8 -t1");
        submit_as(2, "-c1 -G2 -t1");
        run_until(MINUTE);
        assert_int_equal(share_of("lab", "u1")->factor > share_of("lab", "u2")->factor,
                         by_dominant);
    }
}

/* ---- Factors ---- */

static uint32_t priority_under(const char *settings, const char *options)
{
    given(MULTIFACTOR "%s\nNodeName=n[1-4] CPUs=8 Gres=gpu:2\n"
                      "PartitionName=main Nodes=ALL Default=YES PriorityJobFactor=2\n"
                      "PartitionName=best Nodes=n1 PriorityJobFactor=8\n",
          settings);
    QosRecord record = qos_named("high");
    record.priority = 50;
    put_qos(record);
    submit("-N4 --exclusive -t 2-0");
    struct test_job *job = submit("-t 10 %s", options);
    run_until(HOUR);
    return priority_of(job);
}

TEST(each_factor_follows_slurms_formula)
{
    static const struct {
        const char *settings, *options;
        uint32_t priority;
    } cases[] = {
        {"", "", 1},
        {"PriorityWeightAge=2400 PriorityMaxAge=1-0", "", 100},
        {"PriorityWeightAge=2400 PriorityMaxAge=30", "--nice=400", 2000},
        {"PriorityWeightJobSize=1600", "-n4", 300},
        {"PriorityWeightJobSize=1600 PriorityFavorSmall=YES", "-n4", 1300},
        {"PriorityWeightJobSize=1600 PriorityFlags=SMALL_RELATIVE_TO_TIME", "-n4", 20},
        {"PriorityWeightPartition=100", "", 25},
        {"PriorityWeightPartition=100", "-p main,best", 100},
        {"PriorityWeightPartition=100 PriorityFlags=NO_NORMAL_PART", "", 200},
        {"PriorityWeightQOS=100", "-q high", 100},
        {"PriorityWeightQOS=100 PriorityFlags=NO_NORMAL_ALL", "-q high", 5000},
        {"PriorityWeightTRES=CPU=-32,GRES/gpu=800", "-G2", 199},
        {"PriorityWeightTRES=GRES/gpu=800", "-G2 -p best", 800},
        {"PriorityWeightTRES=GRES/gpu=800 PriorityFlags=NO_NORMAL_TRES", "-G2", 1600},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++)
        assert_int_equal(priority_under(cases[i].settings, cases[i].options), cases[i].priority);
}

TEST(a_job_that_asks_for_a_whole_partition_has_all_of_its_billing)
{
    given(MULTIFACTOR "PriorityFlags=MAX_TRES PriorityWeightTRES=billing=1000\nLicenses=lic:10\n"
                      "NodeName=n1 CPUs=16\n"
                      "PartitionName=main Nodes=ALL Default=YES "
                      "TRESBillingWeights=CPU=1,License/lic=1\n");
    assert_int_equal(priority_of(submit("-n16 -L lic:10")), 1000);
    assert_int_equal(priority_of(submit("-n8 -L lic:5")), 500);
}

TEST(a_small_queue_starts_in_the_exact_order_of_the_priorities_shown)
{
    for (uint64_t seed = 0; seed < 20; seed++) {
        random_seed(seed);
        given(MULTIFACTOR "SchedulerType=sched/builtin PriorityWeightFairshare=1000 "
                          "PriorityWeightAge=1500 PriorityMaxAge=90\nNodeName=n CPUs=1\n");
        struct test_job *running = submit("-t 7-0");
        for (seconds now = 0; now < DAY / 2; now += random_between(1, 900)) {
            run_until(now);
            for (uint32_t count = random_between(1, 3); count--;) {
                world.uid = random_between(1, 5);
                submit("-t 7-0 --nice=%u", random_between(0, 300));
            }
            uint32_t highest = 0;
            vec_each (job, &world.jobs)
                if ((*job)->started < 0)
                    highest = MAX(highest, priority_of(*job));
            finish(running);
            vec_each (job, &world.jobs)
                running = is_running(*job) ? *job : running;
            assert_int_equal(priority_of(running), highest);
        }
    }
}

/* ---- With the queue policies ---- */

TEST(bookings_are_left_alone_while_priorities_drift_without_changing_the_order)
{
    given(MULTIFACTOR "SchedulerType=sched/backfill PriorityWeightAge=99999 "
                      "PriorityWeightFairshare=1000\nNodeName=n[1-2] CPUs=2\n");
    submit("-n3 -t 2-0");
    for (int i = 0; i < 5; i++)
        submit("-n4 -t 60");
    submit("-n1 -t 3-0");
    uint64_t made = sched_counters(world.sched).bookings_made;
    assert_true(made > 0);
    run_until(DAY);
    assert_int_equal(sched_counters(world.sched).bookings_made, made);
}

TEST(a_conservative_booking_is_kept_when_its_owners_share_falls)
{
    given(MULTIFACTOR "SchedulerPolicy=conservative PriorityWeightFairshare=1000\nNodeName=n\n");
    submit_as(1, "-t 60");
    struct test_job *booked = submit_as(1, "-t 60"), *later = submit_as(2, "-t 60 --nice=10");
    run_until(DAY);
    assert_int_equal(booked->started, HOUR);
    assert_int_equal(later->started, 2 * HOUR);
}

/* Keeps this many of the user's jobs waiting. */
static void keep_waiting(uid_t uid, int count, const char *(*options)(uid_t))
{
    vec_each (job, &world.jobs)
        count -= (*job)->started < 0 && (*job)->job.owner->uid == uid;
    for (world.uid = uid; count > 0; count--) {
        struct test_job *job = enqueue("%s", options(uid));
        job->run_time = random_between((uint32_t)job->job.time_limit / 4, job->job.time_limit);
    }
}

static const char *small_job(UNUSED uid_t uid)
{
    return "-n1 -t 120";
}

TEST(a_large_job_is_not_starved_by_the_small_ones_that_spend_its_owners_share)
{
    random_seed(1);
    given(MULTIFACTOR "SchedulerPolicy=easy PriorityWeightFairshare=10000\nNodeName=n CPUs=16\n");
    keep_waiting(2, 16, small_job);
    run_pass();
    struct test_job *large = submit_as(1, "-n16 -t 60");
    world.uid = 3;
    for (seconds now = 0; now < DAY && large->started < 0; now += (seconds)10 * MINUTE) {
        submit_as(1, "-n1 -t 9");
        keep_waiting(2, 4, small_job);
        keep_waiting(3, 4, small_job);
        run_until(now);
    }
    assert_in_range(large->started, 0, 6 * HOUR);
}

TEST(adaptive_keeps_its_promise_to_one_job_of_a_user_in_each_three_days)
{
    random_seed(1);
    given(MULTIFACTOR "PriorityWeightFairshare=10000\nNodeName=n CPUs=1\n");
    put("lab", "", 1, 0);
    keep_waiting(2, 3, small_job);
    run_pass();
    struct test_job *first = submit_as(1, "-t 60 --nice=5"),
                    *second = submit_as(1, "-t 60 --nice=5");
    for (seconds now = 0; now < (seconds)7 * DAY; now += HOUR / 2) {
        keep_waiting(2, 3, small_job);
        run_until(now);
    }
    assert_in_range(first->started, 3 * DAY, 3 * DAY + 3 * HOUR);
    assert_in_range(second->started, 6 * DAY, 6 * DAY + 3 * HOUR);
}

static const char *mixed_job(uid_t uid)
{
    static const char *const sizes[] = {"-G1", "-G1", "-G1", "-G1", "-G1",
                                        "-G2", "-G2", "-G4", "-G4", "-G8"};
    const char *size = random_between(0, 49) ? sizes[random_between(0, 9)] : "-N2 -G16";
    return arena_printf(&world.arena, "-A t%u %s -t %u", uid, size, 60 * random_between(1, 8));
}

static void check_shares(const char *settings, int waiting, double tolerance)
{
    static const int shares[] = {0, 1, 2, 5};
    const seconds span = (seconds)14 * DAY;
    random_seed(7);
    given(MULTIFACTOR "%s\nNodeName=n[1-16] CPUs=64 Gres=gpu:8\n"
                      "PartitionName=main Nodes=ALL Default=YES TRESBillingWeights=GRES/gpu=1\n",
          settings);
    world.cluster->settings.without_estimates = true;
    for (uid_t team = 1; team <= 3; team++)
        put(arena_printf(&world.arena, "t%u", team), "", 0, shares[team]);
    for (seconds now = 0; now < span; now += HOUR / 2) {
        for (uid_t team = 1; team <= 3; team++)
            keep_waiting(team, waiting, mixed_job);
        run_pass();
        run_until(now + HOUR / 2);
    }

    double used[4] = {0};
    vec_each (each_job, &world.jobs) {
        const struct test_job *job = *each_job;
        double gpus = (double)job->spec->parts[0]->devices[0]->milli / MILLI;
        double time = job->started < 0 ? 0 : (double)MIN(job->run_time, span - job->started);
        used[job->job.owner->uid] += gpus * time;
        used[0] += gpus * time;
    }
    print_message("%.4f allocated: %.4f %.4f %.4f\n", used[0] / 128 / (double)span,
                  used[1] / used[0], used[2] / used[0], used[3] / used[0]);
    assert_true(used[0] >= 0.95 * 128 * (double)span);
    for (int team = 1; team <= 3; team++)
        assert_float_equal(used[team] / used[0] / (shares[team] / 8.0), 1, tolerance);
}

TEST(teams_with_endless_demand_get_gpu_time_by_their_shares)
{
    if (IS_SANITIZED && !unit_number("BERTH_LONG_TESTS", 0))
        skip(); /* half a minute, through the code that the next two run */
    check_shares("PriorityWeightFairshare=10000", 60, 0.03);
    check_shares("PriorityWeightFairshare=100000 PriorityWeightAge=1000 PriorityWeightJobSize=1000 "
                 "PriorityDecayHalfLife=14-0 SchedulerPolicy=easy",
                 60, 0.03);
    check_shares(
        "PriorityWeightFairshare=10000 PriorityWeightAge=1000 SchedulerType=sched/backfill", 60,
        0.03);
}

TEST(shares_hold_when_the_queue_is_too_long_to_rank_at_once_and_much_of_it_is_overdue)
{
    check_shares("PriorityWeightFairshare=10000 PriorityWeightAge=1000 PriorityCalcPeriod=30", 1000,
                 0.03);
}

/* A team overshoots by the jobs that it starts while it is first, and is forgiven some of that. */
TEST(a_half_life_of_only_three_jobs_lengths_favours_the_smallest_team_a_little)
{
    check_shares("PriorityWeightFairshare=10000 PriorityDecayHalfLife=1-0 SchedulerPolicy=easy", 60,
                 0.06);
}
