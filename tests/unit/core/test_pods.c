/* Pods as jobs: their life, their groups, their nodes, and what survives a restart. */
#include "bridge.h"

#include "base/text.h"

#define SUCCEEDED KUBE_POD__PHASE__SUCCEEDED
#define GONE KUBE_POD__PHASE__GONE

static struct bridge *with_nodes(const char *conf, unsigned count, uint32_t gpus)
{
    struct bridge *bridge = bridge_create(conf);
    for (unsigned i = 1; i <= count; i++)
        add_node(bridge, arena_printf(bridge->arena, "k%u", i), gpus,
                 arena_printf(bridge->arena, RACK "=r%u", (i + 1) / 2));
    bridge_sync(bridge);
    return bridge;
}

static size_t count_bound(const struct fake_pod *pods, size_t count)
{
    size_t bound = 0;
    for (size_t i = 0; i < count; i++)
        bound += *pods[i].report.node != 0;
    return bound;
}

static struct fake_pod *start_pod(struct bridge *bridge, const char *name, uint32_t gpus,
                                  int32_t priority)
{
    struct fake_pod *pod = add_pod(bridge, name, gpus, "");
    pod->report.rules->priority = priority;
    bridge_sync(bridge);
    return pod;
}

static struct fake_pod *add_foreign(struct bridge *bridge, const char *node, uint32_t gpus)
{
    struct fake_pod *pod = add_pod(bridge, "other/foreign", gpus, "");
    pod->report.node = node;
    return pod;
}

/* ---- One pod ---- */

TEST(a_pod_is_a_job_of_its_namespaces_account)
{
    struct bridge *bridge = with_nodes(TWO_TEAMS, 1, 8);
    struct fake_pod *pod = start_pod(bridge, "b/train", 2, 0);
    assert_on(pod, "k1");
    const JobRecord *job = job_of(bridge, pod);
    assert_int_equal(job->state, JOB_STATE__RUNNING);
    assert_string_equal(job->account, "b");
    assert_string_equal(job->user, "kube:b");
    assert_string_equal(job->name, "train");
    assert_string_equal(job->parts[0]->partitions, "kube");
    assert_int_equal(job->parts[0]->devices[0]->milli, 2000);

    pod->report.exit_code = 3;
    end_pod(bridge, pod, KUBE_POD__PHASE__FAILED);
    assert_int_equal(job_of(bridge, pod)->state, JOB_STATE__FAILED);
    assert_int_equal(job_of(bridge, pod)->exit_code, 3);
    bridge_destroy(bridge);
}

TEST(a_pod_waits_for_each_resource_and_is_told_which)
{
    struct bridge *bridge = bridge_create(TWO_TEAMS);
    KubeNode *node = add_node(bridge, "k1", 1, "");
    *node->allocatable = (PodAmounts){node->allocatable->base, 2500, 4ULL << 30, 1 << 30, 1, 2};
    struct fake_pod *first = add_pod(bridge, "a/first", 1, "");
    first->report.requests->storage_bytes = 1 << 30;
    bridge_sync(bridge);
    assert_on(first, "k1");

    struct fake_pod *gpu = add_pod(bridge, "a/gpu", 1, ""), *cpu = add_pod(bridge, "a/cpu", 0, "");
    struct fake_pod *memory = add_pod(bridge, "a/memory", 0, "");
    struct fake_pod *disk = add_pod(bridge, "a/disk", 0, "");
    cpu->report.requests->cpu_milli = 1501;
    memory->report.requests->memory_bytes = (3ULL << 30) + 1;
    disk->report.requests->storage_bytes = 1;
    bridge_sync(bridge);
    bridge_pass(bridge, 2);
    assert_contains(gpu->note, "0 of 1 node can take it now: 1 has too few GPUs free.");
    assert_contains(cpu->note, "too little CPU");
    assert_contains(memory->note, "too little memory");
    assert_contains(disk->note, "too little ephemeral storage");
    assert_contains(yard_why(bridge->yard, gpu->job)->summary, "1 has too few GPUs free");

    struct fake_pod *exact = add_pod(bridge, "a/exact", 0, ""),
                    *free = add_pod(bridge, "a/free", 0, "");
    exact->report.requests->cpu_milli = 1500;
    free->report.requests->cpu_milli = free->report.requests->memory_bytes = 0;
    bridge_sync(bridge);
    bridge_pass(bridge, 2);
    assert_int_equal(count_bound(exact, 1) + count_bound(free, 1), 1);
    assert_contains(*exact->report.node ? free->note : exact->note, "too many pods");
    bridge_destroy(bridge);
}

TEST(a_pod_that_no_node_could_hold_waits_for_one_even_after_a_hold)
{
    struct bridge *bridge = with_nodes(TWO_TEAMS, 2, 8);
    struct fake_pod *pod = start_pod(bridge, "a/huge", 16, 0);
    bridge_pass(bridge, 2);
    assert_contains(pod->note, "2 are too small for it even when idle");
    const char *id = arena_printf(bridge->arena, "JobId=%u", pod->job);
    assert_true(yard_scontrol(bridge->yard, (const char *[]){"", "update", id, "Priority=0"}, 4));
    assert_true(yard_scontrol(bridge->yard, (const char *[]){"", "release", id + 6}, 3));
    add_node(bridge, "big", 16, "");
    bridge_sync(bridge);
    assert_on(pod, "big");
    bridge_destroy(bridge);
}

TEST(a_namespace_without_an_account_gets_no_job)
{
    struct bridge *bridge = with_nodes(TWO_TEAMS, 1, 8);
    struct fake_pod *pod = start_pod(bridge, "c/stray", 1, 0);
    assert_waits(pod);
    assert_contains(pod->note, "NamespaceName=c Account=c");
    assert_int_equal(yard_squeue(bridge->yard)->n_jobs, 0);

    bridge->yard->files.slurm = TWO_TEAMS "NamespaceName=c Account=a\n";
    yard_reconfigure(bridge->yard);
    bridge_connect(bridge);
    assert_on(pod, "k1");
    bridge_destroy(bridge);
}

TEST(waiting_pods_follow_their_namespace_to_another_account_or_to_none)
{
    struct bridge *bridge = with_nodes(TWO_TEAMS, 1, 8);
    struct fake_pod *blocker = start_pod(bridge, "a/blocker", 8, 0);
    struct fake_pod *moved = start_pod(bridge, "a/moved", 1, 0);
    struct fake_pod *dropped = start_pod(bridge, "b/dropped", 1, 0);
    bridge->yard->files.slurm = "NamespaceName=a Account=c\n";
    yard_reconfigure(bridge->yard);
    bridge_connect(bridge);
    end_pod(bridge, blocker, SUCCEEDED);
    assert_on(moved, "k1");
    assert_string_equal(job_of(bridge, moved)->account, "c");
    assert_waits(dropped);
    assert_contains(dropped->note, "its namespace has no account");
    bridge_destroy(bridge);
}

TEST(pods_and_batch_jobs_share_a_quota_and_no_node)
{
    struct bridge *bridge = bridge_create(TWO_TEAMS "NodeName=n1 CPUs=8 Gres=gpu:4\n"
                                                    "PartitionName=batch Nodes=ALL Default=YES\n");
    add_node(bridge, "k1", 8, "");
    add_node(bridge, "n1", 8, "");
    yard_sacctmgr(bridge->yard, "add account a GrpTRES=gres/gpu=4\nadd account b");
    job_id batch = yard_sbatch(bridge->yard, "-A a --gpus=3 -t 1");
    assert_non_null(yard_started(bridge->yard, batch));
    struct fake_pod *held = start_pod(bridge, "a/held", 2, 0);
    struct fake_pod *other = start_pod(bridge, "b/other", 6, 0);
    struct fake_pod *homeless = start_pod(bridge, "b/homeless", 3, 0);
    assert_waits(held);
    assert_contains(held->note, "A limit holds it");
    assert_on(other, "k1");
    bridge_pass(bridge, MINUTE);
    assert_on(held, "k1");
    assert_waits(homeless);

    assert_int_equal(yard_sbatch(bridge->yard, "-p kube"), 0);
    assert_contains(bridge->yard->refusal, "only for Kubernetes' pods");
    assert_int_equal(yard_sbatch(bridge->yard, "-w k1"), 0);
    bridge_destroy(bridge);
}

TEST(cancelling_evicts_and_frees_nothing_until_the_pod_has_gone)
{
    struct bridge *bridge = with_nodes(TWO_TEAMS, 1, 8);
    struct fake_pod *runs = start_pod(bridge, "a/runs", 8, 0);
    struct fake_pod *next = start_pod(bridge, "a/next", 8, 0);
    struct fake_pod *last = start_pod(bridge, "a/last", 8, 0);
    bridge_pass(bridge, 2);
    assert_true(yard_scancel(bridge->yard, runs->job));
    bridge->is_stuck = true;
    assert_true(yard_scancel(bridge->yard, last->job));
    bridge_restart_controller(bridge);
    assert_string_equal(runs->evicted_for, "Cancelled");
    assert_int_equal(last->report.phase, GONE);
    assert_true(job_of(bridge, runs)->completing);
    assert_waits(next);
    end_pod(bridge, runs, GONE);
    assert_int_equal(job_of(bridge, runs)->state, JOB_STATE__CANCELLED);
    assert_on(next, "k1");
    bridge_destroy(bridge);
}

TEST(a_time_limit_evicts_until_a_disruption_budget_allows_it)
{
    struct bridge *bridge = with_nodes(TWO_TEAMS, 1, 8);
    struct fake_pod *pod = add_pod(bridge, "a/timed", 1, "");
    pod->report.time_limit = MINUTE;
    pod->is_protected = true;
    bridge_sync(bridge);
    bridge_pass(bridge, MINUTE + 10);
    assert_int_equal(pod->evictions, 1);
    pod->is_protected = false;
    bridge_pass(bridge, 30);
    assert_string_equal(pod->evicted_for, "TimeLimit");
    end_pod(bridge, pod, GONE);
    assert_int_equal(job_of(bridge, pod)->state, JOB_STATE__TIMEOUT);
    bridge_destroy(bridge);
}

TEST(only_some_things_about_a_pod_can_be_changed)
{
    struct bridge *bridge = with_nodes(TWO_TEAMS, 1, 8);
    struct fake_pod *pod = start_pod(bridge, "a/pod", 1, 0);
    const char *id = arena_printf(bridge->arena, "JobId=%u", pod->job);
    assert_false(yard_scontrol(bridge->yard, (const char *[]){"", "update", id, "Account=b"}, 4));
    assert_contains(bridge->yard->refusal, "made of Kubernetes pods");
    assert_true(yard_scontrol(bridge->yard, (const char *[]){"", "update", id, "TimeLimit=1"}, 4));
    bridge_pass(bridge, MINUTE + 10);
    assert_string_equal(pod->evicted_for, "TimeLimit");
    bridge_destroy(bridge);
}

TEST(a_refused_binding_frees_the_room_and_is_tried_again)
{
    struct bridge *bridge = with_nodes(TWO_TEAMS, 1, 8);
    struct fake_pod *pod = add_pod(bridge, "a/refused", 8, "");
    pod->is_unbindable = true;
    struct fake_pod *next = start_pod(bridge, "a/next", 8, 0);
    assert_contains(pod->note, "its binding was refused: not now");
    assert_int_equal(job_of(bridge, pod)->state, JOB_STATE__FAILED);
    assert_on(next, "k1");
    pod->is_unbindable = false;
    end_pod(bridge, next, SUCCEEDED);
    bridge_pass(bridge, 5);
    assert_on(pod, "k1");
    bridge_destroy(bridge);
}

/* ---- Nodes ---- */

TEST(other_schedulers_pods_count_even_over_capacity)
{
    struct bridge *bridge = with_nodes(TWO_TEAMS, 1, 4);
    struct fake_pod *own = start_pod(bridge, "a/own", 3, 0);
    struct fake_pod *foreign = add_foreign(bridge, "k1", 3);
    struct fake_pod *two = start_pod(bridge, "a/two", 2, 0);
    struct fake_pod *one = start_pod(bridge, "a/one", 1, 0);
    assert_waits(one);
    end_pod(bridge, own, SUCCEEDED);
    assert_on(one, "k1");
    assert_waits(two);
    end_pod(bridge, foreign, GONE);
    assert_on(two, "k1");
    bridge_destroy(bridge);
}

TEST(a_pod_that_grows_where_it_runs_takes_more)
{
    struct bridge *bridge = with_nodes(TWO_TEAMS, 1, 4);
    struct fake_pod *grown = start_pod(bridge, "a/grown", 0, 0);
    grown->report.requests->cpu_milli = 64000;
    struct fake_pod *next = start_pod(bridge, "a/next", 0, 0);
    assert_waits(next);
    grown->report.requests->cpu_milli = 63000;
    bridge_sync(bridge);
    assert_on(next, "k1");
    bridge_destroy(bridge);
}

TEST(nodes_come_lose_gpus_and_go_under_running_pods)
{
    struct bridge *bridge = bridge_create(TWO_TEAMS);
    struct fake_pod *first = start_pod(bridge, "a/first", 2, 0);
    struct fake_pod *second = start_pod(bridge, "a/second", 2, 0);
    KubeNode *node = add_node(bridge, "k1", 4, "");
    bridge_sync(bridge);
    assert_on(second, "k1");

    node->allocatable->gpus = 3;
    struct fake_pod *third = start_pod(bridge, "a/third", 2, 0);
    bridge_restart_controller(bridge);
    end_pod(bridge, first, SUCCEEDED);
    assert_waits(third);

    node->is_gone = true;
    add_node(bridge, "k0", 2, "");
    bridge_sync(bridge);
    assert_on(third, "k0");
    bridge_restart_controller(bridge);
    assert_int_equal(job_of(bridge, second)->state, JOB_STATE__RUNNING);
    end_pod(bridge, second, GONE);
    assert_int_equal(core_cluster(bridge->yard->core)->nodes.count, 1);
    assert_string_equal(job_of(bridge, third)->grants[0]->node, "k0");
    bridge_destroy(bridge);
}

TEST(a_batch_node_takes_no_pods_under_any_of_its_names)
{
    struct bridge *bridge = bridge_create(TWO_TEAMS "NodeName=n1\nNodeName=n2 NodeHostname=gpu2\n"
                                                    "PartitionName=batch Nodes=n[1-2]\n");
    add_node(bridge, "n1.example.com", 8, "");
    add_node(bridge, "gpu2", 8, "");
    struct fake_pod *pod = start_pod(bridge, "a/train", 1, 0);
    assert_waits(pod);
    add_node(bridge, "n10.example.com", 8, "");
    bridge_sync(bridge);
    assert_on(pod, "n10.example.com");
    bridge_destroy(bridge);
}

TEST(an_operator_may_drain_a_node_for_good)
{
    struct bridge *bridge = with_nodes(TWO_TEAMS, 2, 8);
    yard_drain(bridge->yard, "k1");
    bridge_restart_controller(bridge);
    assert_on(start_pod(bridge, "a/first", 8, 0), "k2");
    assert_waits(start_pod(bridge, "a/second", 8, 0));
    bridge_destroy(bridge);
}

TEST(nothing_starts_on_old_news)
{
    struct bridge *bridge = with_nodes(TWO_TEAMS, 1, 8);
    struct fake_pod *foreign = add_foreign(bridge, "k1", 8);
    struct fake_pod *pod = start_pod(bridge, "a/pod", 1, 0);
    bridge_pass(bridge, 2);
    yard_restart(bridge->yard);
    yard_pass(bridge->yard, HOUR);
    assert_contains(yard_why(bridge->yard, pod->job)->summary, "berth-kube is not connected");
    bridge_connect(bridge);
    assert_waits(pod);
    foreign->report.phase = GONE;
    bridge_connect(bridge);
    assert_on(pod, "k1");
    bridge_destroy(bridge);
}

/* ---- Groups ---- */

TEST(two_groups_that_would_deadlock_take_turns)
{
    struct bridge *bridge = with_nodes(TWO_TEAMS, 4, 8);
    struct fake_pod *a = add_group(bridge, "a/one", 2, 3, 8),
                    *b = add_group(bridge, "b/two", 2, 3, 8);
    bridge_sync(bridge);
    bridge_pass(bridge, 2);
    assert_contains(a->note, "The 3 pods of group one start together, and only 2 wait");
    struct fake_pod *last_a = add_group(bridge, "a/one", 1, 3, 8);
    bridge_sync(bridge);
    add_group(bridge, "b/two", 1, 3, 8);
    bridge_sync(bridge);
    bridge_pass(bridge, 2);
    assert_int_equal(count_bound(a, 2) + count_bound(last_a, 1), 3);
    assert_int_equal(count_bound(b, 2), 0);
    assert_contains(b->note, "room for only 1 of 3");

    a[0].report.phase = a[1].report.phase = SUCCEEDED;
    end_pod(bridge, last_a, SUCCEEDED);
    assert_int_equal(job_of(bridge, a)->state, JOB_STATE__COMPLETED);
    assert_int_equal(count_bound(b, 2), 2);
    bridge_destroy(bridge);
}

TEST(a_group_of_unlike_pods_stays_within_a_rack)
{
    struct bridge *bridge = with_nodes(TWO_TEAMS "TopologyLevels=rack\n", 4, 8);
    add_foreign(bridge, "k1", 1);
    struct fake_pod *pods = add_group(bridge, "a/train", 5, 5, 4);
    pods[0].report.requests->gpus = 0;
    for (size_t i = 0; i < 5; i++)
        pods[i].report.within = "rack";
    bridge_sync(bridge);
    for (size_t i = 0; i < 5; i++)
        assert_true(text_list_has("k3,k4", pods[i].report.node));
    assert_int_equal(job_of(bridge, pods)->parts[1]->memory_mib, 4096);
    assert_string_equal(job_of(bridge, pods)->span, "rack:r2");
    bridge_destroy(bridge);
}

TEST(a_short_pod_backfills_ahead_of_a_group_and_a_long_one_does_not)
{
    struct bridge *bridge = with_nodes(TWO_TEAMS "SchedulerPolicy=easy\n", 2, 8);
    struct fake_pod *first = add_pod(bridge, "a/first", 8, "");
    first->report.time_limit = HOUR;
    bridge_sync(bridge);
    struct fake_pod *group = add_group(bridge, "a/wide", 2, 2, 8);
    struct fake_pod *endless = start_pod(bridge, "a/endless", 1, 0);
    struct fake_pod *brief = add_pod(bridge, "a/brief", 1, "");
    brief->report.time_limit = MINUTE;
    bridge_sync(bridge);
    assert_int_equal(count_bound(brief, 1), 1);
    assert_waits(endless);
    assert_contains(endless->note, "kept for a job ahead");
    brief->report.phase = SUCCEEDED;
    end_pod(bridge, first, SUCCEEDED);
    assert_int_equal(count_bound(group, 2), 2);
    bridge_destroy(bridge);
}

/* None has a time limit. Each minute one of the small ones ends, and another comes. */
TEST(a_stream_of_small_pods_starves_neither_a_large_pod_nor_a_group)
{
    for (uint32_t size = 1; size <= 2; size++) {
        struct bridge *bridge = with_nodes(TWO_TEAMS, 2, 4);
        for (int i = 0; i < 10; i++)
            add_pod(bridge, "b/small", 1, "");
        bridge_sync(bridge);
        struct fake_pod *large = add_group(bridge, "a/large", size, size, 4);
        for (int minutes = 0; minutes < 120 && !count_bound(large, size); minutes++) {
            struct fake_pod **oldest = bridge->pods.at;
            while ((*oldest)->report.phase || !*(*oldest)->report.node)
                oldest++;
            (*oldest)->report.phase = SUCCEEDED;
            add_pod(bridge, "b/small", 1, "");
            bridge_sync(bridge);
            bridge_pass(bridge, MINUTE - 1);
        }
        assert_int_equal(count_bound(large, size), size);
        bridge_destroy(bridge);
    }
}

static struct fake_pod *bind_half(struct bridge *bridge)
{
    struct fake_pod *pods = add_group(bridge, "a/half", 2, 2, 8);
    bridge->is_stuck = true;
    bridge_sync(bridge);
    assert_int_equal(bridge->orders.count, 2);
    assert_string_equal(bridge->orders.at[0]->uid, pods[0].report.uid);
    pods[0].report.node = bridge->orders.at[0]->node;
    return pods;
}

TEST(a_partly_bound_group_is_completed_after_a_restart)
{
    struct bridge *bridge = with_nodes(TWO_TEAMS, 2, 8);
    struct fake_pod *pods = bind_half(bridge);
    bridge_restart_controller(bridge);
    assert_int_equal(count_bound(pods, 2), 2);
    bridge_destroy(bridge);
}

TEST(or_is_evicted_if_its_room_or_a_pod_has_gone)
{
    for (int loses_room = 0; loses_room < 2; loses_room++) {
        struct bridge *bridge = with_nodes(TWO_TEAMS, 2, 8);
        struct fake_pod *pods = bind_half(bridge);
        if (loses_room)
            add_foreign(bridge, bridge->orders.at[1]->node, 1);
        else
            pods[1].report.phase = GONE;
        bridge_restart_controller(bridge);
        assert_string_equal(pods[0].evicted_for, "GroupFailed");
        assert_waits(&pods[1]);
        bridge_destroy(bridge);
    }
}

TEST(a_late_pod_takes_the_place_of_one_that_has_failed)
{
    struct bridge *bridge = with_nodes(TWO_TEAMS, 2, 8);
    struct fake_pod *pods = add_group(bridge, "a/train", 3, 2, 8);
    bridge_sync(bridge);
    assert_int_equal(count_bound(pods, 2), 2);
    bridge_pass(bridge, 5);
    assert_waits(&pods[2]);
    end_pod(bridge, &pods[1], KUBE_POD__PHASE__FAILED);
    assert_int_equal(pods[2].job, pods[0].job);
    assert_on(&pods[2], pods[1].report.node);
    bridge_restart_controller(bridge);
    end_pod(bridge, &pods[0], SUCCEEDED);
    assert_int_equal(job_of(bridge, pods)->state, JOB_STATE__RUNNING);
    bridge_destroy(bridge);
}

TEST(a_late_pod_may_differ_in_labels_that_no_selector_reads)
{
    struct bridge *bridge = with_nodes(TWO_TEAMS, 2, 8);
    struct fake_pod *pods = add_group(bridge, "a/serve", 2, 2, 8);
    bridge_sync(bridge);
    pods[1].report.is_terminating = true;
    struct fake_pod *late = add_group(bridge, "a/serve", 1, 2, 8);
    set_labels(bridge, &late->report.labels, &late->report.n_labels, "revision=2");
    bridge_sync(bridge);
    bridge_pass(bridge, 5);
    assert_waits(late);
    end_pod(bridge, &pods[1], GONE);
    assert_on(late, pods[1].report.node);
    assert_int_equal(late->job, pods[0].job);
    bridge_destroy(bridge);
}

TEST(a_late_pod_does_not_take_a_place_whose_host_port_another_has_taken)
{
    struct bridge *bridge = with_nodes(TWO_TEAMS, 3, 8);
    PodRules *rules = MESSAGE_NEW(bridge->arena, pod_rules);
    MESSAGE_APPEND(bridge->arena, rules, ports, MESSAGE_NEW(bridge->arena, pod_port));
    rules->ports[0]->port = 80;
    struct fake_pod *pods = add_group(bridge, "a/serve", 2, 2, 8);
    pods[0].report.rules = pods[1].report.rules = rules;
    bridge_sync(bridge);
    end_pod(bridge, &pods[1], GONE);
    add_foreign(bridge, pods[1].report.node, 0)->report.rules = rules;
    struct fake_pod *late = add_group(bridge, "a/serve", 1, 2, 8);
    late->report.rules = rules;
    bridge_sync(bridge);
    assert_waits(late);
    assert_string_equal(pods[0].evicted_for, "GroupFailed");
    bridge_destroy(bridge);
}

TEST(a_late_pod_finds_its_place_in_the_older_of_two_jobs)
{
    struct bridge *bridge = with_nodes(TWO_TEAMS, 4, 8);
    struct fake_pod *pods = add_group(bridge, "a/train", 4, 2, 8);
    bridge_sync(bridge);
    end_pod(bridge, &pods[0], KUBE_POD__PHASE__FAILED);
    struct fake_pod *late = add_group(bridge, "a/train", 1, 2, 8);
    bridge_sync(bridge);
    assert_on(late, pods[0].report.node);
    bridge_destroy(bridge);
}

TEST(pods_beyond_a_groups_size_start_once_it_runs_unless_it_has_within)
{
    for (int has_within = 0; has_within < 2; has_within++) {
        struct bridge *bridge = with_nodes(TWO_TEAMS, 2, 8);
        struct fake_pod *pods = add_group(bridge, "a/elastic", 5, 3, 1);
        for (int i = 0; has_within && i < 5; i++)
            pods[i].report.within = "rack";
        bridge_sync(bridge);
        bridge_pass(bridge, 10);
        assert_int_equal(count_bound(pods, 5), has_within ? 3 : 5);
        bridge_destroy(bridge);
    }
}

TEST(but_not_alone_when_the_rest_have_gone)
{
    for (int restarts = 0; restarts < 2; restarts++) {
        struct bridge *bridge = with_nodes(TWO_TEAMS, 2, 8);
        struct fake_pod *pods = add_group(bridge, "a/elastic", 3, 2, 8);
        bridge_sync(bridge);
        bridge_pass(bridge, 10);
        assert_int_equal(job_of(bridge, &pods[2])->state, JOB_STATE__PENDING);
        pods[0].report.phase = pods[1].report.phase = GONE;
        (restarts ? bridge_restart_controller : bridge_sync)(bridge);
        bridge_pass(bridge, MINUTE);
        assert_waits(&pods[2]);
        assert_contains(pods[2].note, "start together, and only 1 waits");
        bridge_destroy(bridge);
    }
}

TEST(a_waiting_pod_follows_an_edit_of_its_time_limit_or_its_groups_size)
{
    struct bridge *bridge = with_nodes(TWO_TEAMS "PartitionName=kube MaxTime=60\n", 1, 8);
    struct fake_pod *pod = add_pod(bridge, "a/long", 0, "");
    struct fake_pod *pair = add_group(bridge, "a/pair", 2, 2, 8);
    pod->report.time_limit = DAY;
    bridge_sync(bridge);
    assert_waits(pod);
    assert_int_equal(count_bound(pair, 2), 0);
    pod->report.time_limit = HOUR;
    pair[0].report.group_size = pair[1].report.group_size = 1;
    bridge_sync(bridge);
    assert_on(pod, "k1");
    assert_int_equal(count_bound(pair, 2), 1);
    bridge_destroy(bridge);
}

TEST(a_waiting_group_that_loses_a_pod_waits_for_another)
{
    struct bridge *bridge = with_nodes(TWO_TEAMS, 1, 8);
    struct fake_pod *pods = add_group(bridge, "a/train", 2, 2, 8);
    bridge_sync(bridge);
    end_pod(bridge, &pods[1], GONE);
    add_node(bridge, "k2", 8, "");
    bridge_sync(bridge);
    assert_waits(pods);
    add_group(bridge, "a/train", 1, 2, 8);
    bridge_sync(bridge);
    assert_int_equal(count_bound(pods, 1), 1);
    bridge_destroy(bridge);
}

/* ---- Preemption ---- */

TEST(a_higher_priority_evicts_the_lowest_and_waits_until_it_has_gone)
{
    struct bridge *bridge = with_nodes(TWO_TEAMS, 2, 8);
    struct fake_pod *middle = start_pod(bridge, "a/middle", 8, 5);
    struct fake_pod *low = start_pod(bridge, "b/low", 8, 1);
    struct fake_pod *meek = add_pod(bridge, "a/meek", 8, "");
    meek->report.rules->priority = 20;
    meek->report.rules->never_preempts = true;
    assert_waits(start_pod(bridge, "a/equal", 8, 1));
    assert_int_equal(low->evictions, 0);

    struct fake_pod *high = start_pod(bridge, "a/high", 8, 10);
    assert_string_equal(low->evicted_for, "Preempted");
    bridge_restart_controller(bridge);
    assert_waits(high);
    end_pod(bridge, low, GONE);
    assert_on(high, low->report.node);
    assert_int_equal(middle->evictions, 0);
    assert_int_equal(job_of(bridge, low)->state, JOB_STATE__PREEMPTED);
    bridge_destroy(bridge);
}

TEST(a_disruption_budget_sends_the_preemptor_to_another_victim)
{
    struct bridge *bridge = with_nodes(TWO_TEAMS, 2, 8);
    struct fake_pod *guarded = start_pod(bridge, "a/guarded", 8, 1);
    struct fake_pod *other = start_pod(bridge, "a/other", 8, 2);
    guarded->is_protected = true;
    struct fake_pod *high = start_pod(bridge, "a/high", 8, 10);
    assert_int_equal(guarded->evictions, 1);
    assert_int_equal(job_of(bridge, guarded)->state, JOB_STATE__RUNNING);
    assert_string_equal(other->evicted_for, "Preempted");
    end_pod(bridge, other, GONE);
    assert_on(high, other->report.node);
    bridge_pass(bridge, 10 * MINUTE);
    assert_int_equal(guarded->evictions, 1);
    bridge_destroy(bridge);
}

TEST(a_group_whose_budget_allows_one_eviction_is_mended_and_then_left_alone)
{
    struct bridge *bridge = with_nodes(TWO_TEAMS, 2, 8);
    struct fake_pod *pods = add_group(bridge, "a/serve", 2, 2, 8);
    pods[1].is_protected = true;
    bridge_sync(bridge);
    struct fake_pod *high = start_pod(bridge, "a/high", 8, 10);
    assert_string_equal(pods[0].evicted_for, "Preempted");
    struct fake_pod *late = add_group(bridge, "a/serve", 1, 2, 8);
    end_pod(bridge, &pods[0], GONE);
    assert_on(late, pods[0].report.node);
    assert_int_equal(job_of(bridge, late)->state, JOB_STATE__RUNNING);

    add_node(bridge, "small", 0, ""); /* the reprieve outlasts the scheduler */
    bridge_sync(bridge);
    bridge_pass(bridge, MINUTE);
    assert_int_equal(late->evictions, 0);
    late->is_protected = true;
    bridge_pass(bridge, 20 * MINUTE);
    assert_int_equal(late->evictions, 2); /* after five minutes, and ten more */
    assert_waits(high);
    bridge_destroy(bridge);
}

TEST(a_team_takes_back_its_guarantee_whatever_the_borrowers_priority)
{
    struct bridge *bridge = with_nodes(TWO_TEAMS, 2, 8);
    yard_sacctmgr(bridge->yard, "add account a,b GuaranteedTRES=gres/gpu=8");
    struct fake_pod *first = start_pod(bridge, "b/first", 8, 100);
    struct fake_pod *second = start_pod(bridge, "b/second", 8, 50);
    struct fake_pod *claimant = start_pod(bridge, "a/claimant", 8, 0);
    assert_string_equal(second->evicted_for, "Preempted");
    end_pod(bridge, second, GONE);
    assert_on(claimant, second->report.node);
    assert_waits(start_pod(bridge, "b/again", 8, 50));
    assert_int_equal(claimant->evictions + first->evictions, 0);
    bridge_destroy(bridge);
}

/* ---- The session ---- */

static const char *refusal_of_report(struct bridge *bridge, uint64_t session, bool begins)
{
    KubeReport report = KUBE_REPORT__INIT;
    Request request = REQUEST__INIT;
    report.session = session;
    report.begins = begins;
    request.body_case = REQUEST__BODY_KUBE_REPORT;
    request.kube_report = &report;
    const Reply *reply = yard_request(bridge->yard, 1, &request);
    return reply->error ? reply->error->message : "";
}

TEST(one_berth_kube_has_the_session_until_it_falls_silent)
{
    struct bridge *bridge = with_nodes(TWO_TEAMS "KubernetesUser=u7\n", 1, 8);
    bridge->yard->uid = 8;
    assert_contains(refusal_of_report(bridge, 99, true), "only the KubernetesUser");
    bridge->yard->uid = 7;
    assert_contains(refusal_of_report(bridge, 99, true), "another berth-kube");
    assert_contains(refusal_of_report(bridge, 99, false), "does not know this session");
    yard_pass(bridge->yard, MINUTE);
    assert_contains(refusal_of_report(bridge, bridge->session, false), "does not know");
    assert_string_equal(refusal_of_report(bridge, 99, true), "");
    assert_contains(refusal_of_report(bridge, 100, true), "another berth-kube"); /* between polls */
    yard_pass(bridge->yard, 5);
    assert_string_equal(refusal_of_report(bridge, 100, true), "");
    bridge_destroy(bridge);
}
