/* Preemption by tier and by QOS, and taking back a guarantee. */
#include "base/sizes.h"
#include "base/text.h"
#include "limited.h"

#define BY_TIER "PreemptType=preempt/partition_prio\nPreemptMode=REQUEUE\n"

static const char *const policies[] = {"adaptive", "easy", "conservative", "fcfs", "sjf"};

static void given_site(int nodes, const char *keys, const char *shared, const char *owner)
{
    given("%s\nNodeName=n[1-%d] CPUs=32 Gres=gpu:8\n"
          "PartitionName=shared Nodes=ALL Default=YES DefaultTime=600 %s\n"
          "PartitionName=owner Nodes=ALL PriorityTier=2 DefaultTime=600 PreemptMode=OFF %s\n",
          keys, nodes, shared, owner);
}

static void fill(int count, const char *options)
{
    for (int i = 0; i < count; i++)
        assert_true(is_running(submit("%s", options)));
}

/* "3,4" */
static const char *victims(void)
{
    struct buf text = {0};
    vec_each (job, &world.jobs) {
        if ((*job)->preempted_by) {
            buf_separate(&text, ",");
            buf_put_number(&text, (*job)->job.id, 0);
        }
    }
    return arena_take(&world.arena, &text);
}

TEST(an_owner_takes_four_victims_on_one_node_and_keeps_what_they_free)
{
    for (size_t policy = 0; policy < ARRAY_LEN(policies); policy++) {
        char *keys = xasprintf(BY_TIER "SchedulerPolicy=%s", policies[policy]);
        given_site(2, keys, "GraceTime=60", "");
        free(keys);
        fill(16, "-G1");
        struct test_job *next = submit("-G1 -t1"), *owner = submit("-p owner --gres=gpu:4");
        assert_string_equal(victims(), "5,6,7,8");
        assert_int_equal(expected_start(owner), 60);
        assert_string_equal(reason_of(owner), "Resources");

        run_until(10);
        finish(world.jobs.at[4]);
        job_id *left;
        assert_int_equal(sched_victims(world.sched, &owner->job, &world.arena, &left), 3);
        run_until(59);
        assert_false(is_running(next) || is_running(owner));
        run_until(60);
        assert_string_equal(nodes_of(owner), "n1");
        assert_string_equal(victims(), "5,6,7,8");
        assert_false(is_running(next));
    }
}

TEST(the_fewest_victims_go_and_of_those_the_smallest)
{
    given_site(2, BY_TIER, "", "");
    fill(4, "-G1 -w n1");
    fill(1, "-G4 -w n1");
    fill(1, "-G8 -w n2");
    assert_true(is_running(submit("-p owner --gres=gpu:3")));
    assert_string_equal(victims(), "5");
    assert_true(is_running(submit("-p owner --gres=gpu:2")));
    assert_string_equal(victims(), "4,5");
}

TEST(youngest_first_puts_age_before_size)
{
    given_site(1, BY_TIER "PreemptParameters=youngest_first", "", "");
    fill(1, "-G2");
    run_until(5);
    fill(1, "-G6");
    submit("-p owner -G1");
    assert_string_equal(victims(), "2");
}

TEST(nobody_goes_for_a_job_that_could_not_start_anyway)
{
    given_site(2, BY_TIER "Licenses=lic:1\nSchedulerPolicy=easy", "", "");
    fill(1, "-p owner -G1 -w n1 -L lic");
    fill(15, "-G1");
    assert_false(is_running(submit("-p owner -N2 --gres=gpu:8")));
    assert_false(is_running(submit("-p owner -G1 -L lic")));
    assert_string_equal(victims(), "");
    finish(world.jobs.at[0]);
    assert_true(is_running(world.jobs.at[16]));
}

TEST(a_licence_is_taken_back_only_if_the_site_asks)
{
    for (int asks = 0; asks < 2; asks++) {
        given_site(1,
                   asks ? BY_TIER "Licenses=lic:1\nPreemptParameters=reclaim_licenses"
                        : BY_TIER "Licenses=lic:1",
                   "", "");
        fill(1, "-L lic");
        assert_int_equal(is_running(submit("-p owner -L lic")), asks);
    }
}

TEST(a_job_is_safe_until_it_has_run_for_its_exempt_time)
{
    given_site(1, BY_TIER "PreemptExemptTime=10", "", "");
    fill(1, "-G8");
    struct test_job *owner = submit("-p owner -G1");
    run_until(HOUR);
    assert_int_equal(owner->started, 10 * MINUTE);
}

TEST(a_job_that_is_leaving_is_waited_for)
{
    given_site(1, BY_TIER, "GraceTime=60", "");
    fill(2, "-G4");
    struct test_job *first = submit("-p owner -G4");
    assert_string_equal(victims(), "2");
    finish(first);
    struct test_job *second = submit("-p owner -G2"), *third = submit("-p owner -G2");
    run_until(60);
    assert_true(is_running(second) && is_running(third));
    assert_string_equal(victims(), "2");
}

TEST(a_pledge_outlasts_slow_victims_but_not_its_node)
{
    given_site(2, BY_TIER, "GraceTime=60", "");
    fill(4, "-G4");
    struct test_job *owner = submit("-p owner --gres=gpu:8 -t1"), *next = submit("-G1 -t1");
    assert_string_equal(victims(), "1,2");
    world.jobs.at[0]->run_time = FOREVER;
    run_until(HOUR);
    assert_false(is_running(owner) || is_running(next));
    set_up("n1", false);
    run_until(HOUR + 60);
    assert_string_equal(nodes_of(owner), "n2");
}

TEST(a_job_of_several_parts_preempts_for_all_of_them)
{
    given_site(2, BY_TIER, "", "");
    fill(1, "-N2 --gres=gpu:4");
    fill(2, "--gres=gpu:4");
    assert_string_equal(nodes_of(submit("-p owner --gres=gpu:4 : -p owner --gres=gpu:3")),
                        "n[1-2]");
    assert_string_equal(victims(), "1");
}

TEST(weights_choose_the_victims_and_a_free_slower_gpu_comes_first)
{
    static const struct {
        const char *keys, *first, *second;
    } cases[] = {{"NodeWeights=n3:0,n2:2,n1:3", "n1", "n3"},
                 {"NodeWeights=n3:0,n2:2,n1:3 PreemptForWeight=YES", "n3", "n2"}};
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        given_site(3, BY_TIER, "", cases[i].keys);
        fill(1, "-G8 -w n2");
        fill(2, "-G4 -w n3");
        assert_string_equal(nodes_of(submit("-p owner --gres=gpu:8")), cases[i].first);
        assert_string_equal(nodes_of(submit("-p owner --gres=gpu:8")), cases[i].second);
    }
}

TEST(suspend_preempts_nothing)
{
    given_site(1, BY_TIER, "PreemptMode=SUSPEND", "");
    fill(1, "-G8");
    assert_false(is_running(submit("-p owner -G1")));
}

TEST(the_end_of_a_job_does_not_have_the_whole_cluster_looked_at)
{
    given_site(2000, BY_TIER, "", "");
    world.cluster->settings.without_estimates = true;
    fill(1, "-p owner -N2000 --gres=gpu:7");
    fill(50, "-G1");
    assert_false(is_running(submit("-p owner --gres=gpu:2")));
    uint64_t tries = sched_counters(world.sched).failed_tries;
    for (size_t i = 1; i <= 50; i++)
        finish(world.jobs.at[i]);
    assert_int_equal(sched_counters(world.sched).failed_tries, tries);
}

/* ---- QOS ---- */

static void define_qos(const char *name, const char *prey, const char *mode, Limit *limit)
{
    QosRecord record = QOS_RECORD__INIT;
    record.name = name;
    record.usage_factor = 1;
    record.preempt_mode = mode;
    record.n_preempts = *prey != '\0';
    record.preempts = &prey;
    record.n_limits = limit != NULL;
    record.limits = &limit;
    roster_put_qos(world.roster, &record);
    sched_follow_roster(world.sched);
}

TEST(a_qos_preempts_those_that_it_lists_and_goes_before_them)
{
    given_site(1, "PreemptType=preempt/qos\nPreemptMode=CANCEL", "", "");
    define_qos("low", "", "requeue", NULL);
    define_qos("high", "", "", NULL);
    fill(1, "-G4");
    struct test_job *low = submit("-G4 -q low"), *next = submit("-G4 -q low");
    struct test_job *high = submit("-G4 -q high"), *later = submit("-G4 -q high");
    define_qos("high", "low", "", NULL);
    run_pass();
    assert_true(is_running(high) && low->requeues);
    finish(high);
    assert_true(is_running(later) && !is_running(next));
    assert_string_equal(victims(), "2");
}

TEST(within_preempts_lower_priorities_but_never_returns_a_blow)
{
    given_site(1, "PreemptType=preempt/qos\nPreemptMode=REQUEUE,WITHIN", "", "");
    struct test_job *rerun = held("-G8");
    fill(1, "-G8 --nice=20");
    assert_false(is_running(submit("-G8 --nice=20")));
    assert_true(is_running(submit("-G8 --nice=10")));
    rerun->job.is_rerun = true;
    sched_enqueue(world.sched, &rerun->job);
    run_pass();
    assert_string_equal(victims(), "2");
}

static Limit *limit_of(Limit__Kind kind, const char *tres, uint64_t count)
{
    Limit *limit = ARENA_NEW(&world.arena, Limit);
    limit__init(limit);
    limit->kind = kind;
    limit->tres = tres;
    limit->value = count * MILLI;
    return limit;
}

static void given_two_types(const char *keys)
{
    given("%s\nNodeName=fast CPUs=8 Gres=gpu:v100:4\nNodeName=slow CPUs=8 Gres=gpu:t4:4 Weight=2\n"
          "PartitionName=shared Nodes=ALL Default=YES\n"
          "PartitionName=owner Nodes=ALL PriorityTier=2 QOS=bought PreemptMode=OFF\n",
          keys);
}

TEST(a_pledge_counts_against_limits_and_a_typed_limit_steers_it)
{
    given_two_types(BY_TIER "PartitionName=DEFAULT GraceTime=9");
    define_qos("bought", "", "", limit_of(LIMIT__KIND__GRP_TRES, "gres/gpu:v100", 2));
    fill(4, "--gres=gpu:2");
    struct test_job *first = submit("-p owner --gres=gpu:2"),
                    *second = submit("-p owner --gres=gpu:2");
    submit("-p owner --gres=gpu:v100:1");
    run_until(9);
    assert_string_equal(nodes_of(first), "fast");
    assert_string_equal(nodes_of(second), "slow");
    assert_string_equal(victims(), "2,4");
}

TEST(a_pledge_is_not_held_by_its_own_charge)
{
    given_site(1, BY_TIER "AccountingStorageEnforce=safe", "GraceTime=600", "QOS=bought");
    set_limit("qos:bought", "GrpTRESMins=gres/gpu=80");
    set_limit("user:u1", "GrpJobs=2");
    set_limit("qos:normal", "GrpJobs=2");
    fill(1, "-G8 -t20");
    QosRecord dear = qos_record("dear");
    dear.usage_factor = 2;
    put_qos(&dear);
    struct test_job *owner = submit("-p owner -q dear -G8 -t10");
    run_until(600);
    assert_true(is_running(owner));
}

TEST(a_pledge_lapses_as_soon_as_its_limit_is_lowered)
{
    given_site(1, BY_TIER, "GraceTime=60", "QOS=bought");
    set_limit("qos:bought", "GrpJobs=1");
    fill(1, "-G8");
    struct test_job *owner = submit("-p owner -G8");
    assert_non_null(sched_pledged(&owner->job));
    set_limit("qos:bought", "GrpJobs=0");
    run_pass();
    assert_null(sched_pledged(&owner->job));
}

TEST(priority_and_min_exempt_priority_protect_the_jobs_above_them)
{
    given_site(1, BY_TIER, "PreemptMode=REQUEUE,PRIORITY", "");
    fill(1, "-G4 --nice=10");
    fill(1, "-G4 --nice=30");
    assert_false(is_running(submit("-p owner -G4 --nice=30")));
    assert_true(is_running(submit("-p owner -G2 --nice=20")));
    assert_string_equal(victims(), "2");

    given_site(1, BY_TIER "PreemptParameters=min_exempt_priority=980", "", "");
    fill(1, "-G4 --nice=20");
    fill(1, "-G4 --nice=19");
    assert_true(is_running(submit("-p owner -G4")));
    assert_false(is_running(submit("-p owner -G4")));
    assert_string_equal(victims(), "1");
}

TEST(nobody_goes_for_a_job_that_would_run_into_a_reservation)
{
    given_site(2, BY_TIER, "", "");
    fill(2, "-G8 -t30");
    struct reservation kept = {.name = "kept",
                               .start_time = EPOCH + HOUR,
                               .end_time = EPOCH + DAY,
                               .users = "u9",
                               .accounts = ""};
    bitset_add(&kept.nodes, 0);
    sched_set_reservation(world.sched, &kept);
    bitset_free(&kept.nodes);
    assert_string_equal(nodes_of(submit("-p owner -G8 -t120")), "n2");
    assert_false(is_running(submit("-p owner -G8 -t120")));
    assert_string_equal(victims(), "2");
    assert_string_equal(nodes_of(submit("-p owner -G8 -t50")), "n1");
}

/* -1 if none can be foreseen. */
static seconds forecast(const char *options)
{
    seconds start;
    struct allocation *allocation = sched_forecast(world.sched, &held("%s", options)->job, &start);
    allocation_destroy(allocation);
    return start ? start - EPOCH : -1;
}

TEST(a_forecast_counts_on_preemption_and_preempts_nobody)
{
    given_site(1, BY_TIER, "GraceTime=60", "");
    fill(2, "-G4");
    assert_int_equal(forecast("-G4"), 10 * HOUR);
    assert_int_equal(forecast("-G4 -p owner"), 60);
    set_limit("account:a", "GuaranteedTRES=gres/gpu=4");
    assert_int_equal(forecast("-G4 -A a"), 60);
    assert_int_equal(forecast("-G8 -A a"), 10 * HOUR);
    run_pass();
    assert_string_equal(victims(), "");
}

/* ---- Guarantees ---- */

static void guarantee(const char *account, const char *parent, const char *tres, uint64_t count)
{
    Limit *limit = limit_of(LIMIT__KIND__GUARANTEED_TRES, tres, count);
    AssociationRecord record = ASSOCIATION_RECORD__INIT;
    record.account = account;
    record.parent = parent;
    record.shares = 1;
    record.n_limits = 1;
    record.limits = &limit;
    roster_put_association(world.roster, &record);
    sched_follow_roster(world.sched);
}

TEST(lent_gpus_come_back_and_no_more_than_those)
{
    for (size_t policy = 0; policy < ARRAY_LEN(policies); policy++) {
        given("SchedulerPolicy=%s\nNodeName=n1 CPUs=32 Gres=gpu:8", policies[policy]);
        fill(8, "-G1 -A b");
        guarantee("a", "", "gres/gpu", 4);
        guarantee("b", "", "gres/gpu", 5);
        assert_true(is_running(submit("-G2 -A a")));
        assert_true(world.jobs.at[7]->requeues);
        assert_false(is_running(submit("-G2 -A a")));
        assert_true(is_running(submit("-G1 -A a")));
        assert_false(is_running(submit("-G1 -A b")));
        assert_string_equal(victims(), "6,7,8");
    }
}

TEST(a_job_of_several_parts_claims_only_the_guarantee_that_it_is_charged_to)
{
    given("NodeName=c1 CPUs=32\nNodeName=g1 CPUs=32 Gres=gpu:8\n"
          "PartitionName=cpu Nodes=c1\nPartitionName=gpu Nodes=g1 Default=YES\n");
    fill(8, "-G1 -A b");
    Limit *limit = limit_of(LIMIT__KIND__GUARANTEED_TRES, "gres/gpu", 2);
    AssociationRecord record = *roster_association(world.roster, "lab", "u1", "cpu")->record;
    record.n_limits = 1;
    record.limits = &limit;
    struct association *in_cpu = roster_put_association(world.roster, &record);
    sched_follow_roster(world.sched);
    assert_true(is_running(submit("-p cpu : -p gpu -G2")));
    assert_string_equal(victims(), "7,8");

    record = *in_cpu->record;
    record.partition = "gpu";
    roster_put_association(world.roster, &record);
    sched_follow_roster(world.sched);
    assert_false(is_running(submit("-p cpu : -p gpu -G2")));
    assert_string_equal(victims(), "7,8");
}

TEST(a_job_within_its_guarantee_goes_before_borrowers_and_their_bookings)
{
    given("SchedulerPolicy=easy\nPreemptExemptTime=1-0\nNodeName=n1 CPUs=32 Gres=gpu:8");
    guarantee("a", "", "gres/gpu", 4);
    fill(3, "-G2 -A b -t10");
    submit("-G8 -A b -t10");
    assert_true(is_running(submit("-G2 -A a -t60")));
    struct test_job *borrower = submit("-G2 -A b -t1"), *entitled = submit("-G2 -A a -t60");
    finish(world.jobs.at[0]);
    assert_true(is_running(entitled) && !is_running(borrower));
}

TEST(a_department_shields_its_teams_from_outsiders_and_not_from_each_other)
{
    given("NodeName=n1 CPUs=32 Gres=gpu:8");
    guarantee("physics", "", "gres/gpu", 8);
    guarantee("theory", "physics", "gres/gpu", 4);
    guarantee("optics", "physics", "gres/gpu", 4);
    guarantee("biology", "", "gres/gpu", 4);
    fill(4, "-G2 -A theory");
    assert_false(is_running(submit("-G2 -A biology")));
    assert_true(is_running(submit("-G4 -A optics")));
    assert_string_equal(victims(), "3,4");
}

static void given_capped_department(const char *policy, int nodes)
{
    given("SchedulerPolicy=%s\nNodeName=n[1-%d] CPUs=32 Gres=gpu:8\n"
          "PartitionName=main Nodes=ALL Default=YES GraceTime=60",
          policy, nodes);
    guarantee("theory", "physics", "gres/gpu", 4);
    guarantee("optics", "physics", "gres/gpu", 4);
    set_limit("account:physics", "GrpTRES=gres/gpu=8");
}

TEST(a_team_takes_back_its_part_of_a_limit_that_a_sibling_has_used_up)
{
    for (size_t i = 0; i < 2 * ARRAY_LEN(policies); i++) {
        given_capped_department(policies[i / 2], 1 + (int)(i % 2));
        fill(4, "-G2 -A theory -t60");
        struct test_job *next = submit("-G2 -A theory -t1"), *entitled = submit("-G4 -A optics");
        struct test_job *beyond = submit("-G1 -A optics");
        assert_string_equal(victims(), "3,4");
        run_until(59);
        assert_false(is_running(entitled));
        run_until(60);
        assert_true(is_running(entitled));
        assert_false(is_running(next) || is_running(beyond));
        assert_string_equal(victims(), "3,4");
    }
}

TEST(a_held_job_claims_once_it_has_a_guarantee_unless_its_own_limit_holds_it)
{
    for (size_t policy = 0; policy < ARRAY_LEN(policies); policy++) {
        given_capped_department(policies[policy], 2);
        set_parent("acoustics", "physics");
        fill(4, "-G2 -A theory -t60");
        struct test_job *job = submit("-G2 -A acoustics");
        guarantee("acoustics", "physics", "gres/gpu", 2);
        set_limit("account:acoustics", "GrpJobs=0");
        run_until(100);
        assert_string_equal(victims(), "");
        set_limit("account:acoustics", "GrpJobs=1");
        run_pass();
        run_until(160);
        assert_string_equal(victims(), "4");
        assert_true(is_running(job));
    }
}

TEST(a_borrower_of_a_higher_tier_is_not_started_only_to_be_preempted)
{
    given_site(1, "", "", "");
    guarantee("a", "", "gres/gpu", 8);
    struct test_job *first = submit("-G8 -A a"), *second = submit("-G8 -A a");
    struct test_job *borrower = submit("-G8 -A b -p owner");
    finish(first);
    assert_true(is_running(second));
    assert_int_equal(borrower->started, -1);
}

TEST(a_guarantee_of_one_type_claims_only_that_type)
{
    given_two_types("");
    guarantee("a", "", "gres/gpu:t4", 2);
    fill(4, "--gres=gpu:2 -A b");
    assert_string_equal(nodes_of(submit("--gres=gpu:2 -A a")), "slow");
    assert_false(is_running(submit("--gres=gpu:2 -A a")));
}
