/* Seeded runs of pods, nodes and restarts. Each binding is judged by rules that share no code with
 * the scheduler's, and in the end nothing is left held. BERTH_SEEDS=N runs more of them. */
#include "bridge.h"

#include "base/text.h"

enum {
    NODES = 6,
    TURNS = 80,
};

struct play {
    struct bridge *bridge;
    uint64_t random;
};

static uint32_t roll(struct play *play, size_t sides)
{
    play->random = play->random * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)((play->random >> 33) % sides);
}

/* ---- The judge ---- */

static char zone_of(const char *node)
{
    return (char)((node[1] - '0') % 3);
}

static bool is_placed(const KubePod *pod)
{
    return *pod->node && !pod->phase;
}

static bool shuns(const KubePod *pod, const KubePod *other)
{
    const PodTerm *term = pod->rules->n_terms ? pod->rules->terms[0] : NULL;
    if (!term || !term->is_anti || term->weight ||
        !text_equal(pod->namespace_name, other->namespace_name) ||
        !text_equal(term->selector->all[0]->values[0], other->labels[0]->value))
        return false;
    return text_equal(term->topology_key, ZONE) ? zone_of(pod->node) == zone_of(other->node)
                                                : text_equal(pod->node, other->node);
}

static void judge(struct bridge *bridge, const struct fake_pod *bound)
{
    const KubePod *pod = &bound->report;
    vec_each (next, &bridge->pods) {
        const KubePod *other = &(*next)->report;
        if (other == pod || !is_placed(other))
            continue;
        assert_false(shuns(pod, other) || shuns(other, pod));
        assert_false(pod->rules->n_ports && other->rules->n_ports &&
                     text_equal(pod->node, other->node));
        if (*pod->within && (*next)->job == bound->job)
            assert_int_equal(zone_of(pod->node), zone_of(other->node));
    }
}

/* ---- Events ---- */

static PodSelector *some_app(struct play *play)
{
    struct arena *arena = play->bridge->arena;
    PodSelector *selector = MESSAGE_NEW(arena, pod_selector);
    PodRequirement *requirement = MESSAGE_NEW(arena, pod_requirement);
    requirement->key = "app";
    MESSAGE_APPEND(arena, requirement, values, arena_printf(arena, "%u", roll(play, 3)));
    MESSAGE_APPEND(arena, selector, all, requirement);
    return selector;
}

static PodRules *some_rules(struct play *play)
{
    struct arena *arena = play->bridge->arena;
    PodRules *rules = MESSAGE_NEW(arena, pod_rules);
    const char *key = roll(play, 2) ? ZONE : HOSTNAME;
    uint32_t kind = roll(play, 10);
    rules->priority = (int32_t)roll(play, 3) - 1;
    if (kind < 4) {
        PodTerm *term = MESSAGE_NEW(arena, pod_term);
        term->is_anti = kind < 3;
        term->weight = roll(play, 4) ? 0 : 10;
        term->selector = some_app(play);
        term->topology_key = key;
        MESSAGE_APPEND(arena, rules, terms, term);
    } else if (kind == 4) {
        PodSpread *spread = MESSAGE_NEW(arena, pod_spread);
        spread->max_skew = 1;
        spread->selector = some_app(play);
        spread->topology_key = key;
        MESSAGE_APPEND(arena, rules, spreads, spread);
    } else if (kind == 5) {
        MESSAGE_APPEND(arena, rules, ports, MESSAGE_NEW(arena, pod_port));
        rules->ports[0]->port = 80;
    }
    return rules;
}

static void submit_pods(struct play *play)
{
    struct bridge *bridge = play->bridge;
    uint32_t size = roll(play, 3) ? 1 : 2 + roll(play, 3);
    const char *name =
        arena_printf(bridge->arena, "%c/g%zu", 'a' + roll(play, 2), bridge->pods.count);
    struct fake_pod *pods = add_group(bridge, name, size, size, 1U << roll(play, 3));
    PodRules *rules = some_rules(play);
    const char *within = size > 1 && roll(play, 2) ? "zone" : "";
    seconds limit = roll(play, 2) ? 5 + roll(play, 60) : 0;
    for (uint32_t i = 0; i < size; i++) {
        KubePod *pod = &pods[i].report;
        set_labels(bridge, &pod->labels, &pod->n_labels,
                   arena_printf(bridge->arena, "app=%u", roll(play, 3)));
        pod->group = size > 1 ? pod->group : "";
        pod->rules = rules;
        pod->within = within;
        pod->time_limit = limit;
        pod->requests->gpus = roll(play, 4) ? pod->requests->gpus : 0;
        pods[i].is_protected = !roll(play, 6);
        pods[i].is_unbindable = !roll(play, 20);
    }
}

static struct fake_pod *some_pod(struct play *play)
{
    size_t count = play->bridge->pods.count;
    return play->bridge->pods.at[count - 1 - roll(play, MIN(count, (size_t)30))];
}

/* One more like it, as its controller would make, whether or not the first has gone. */
static void copy_some_pod(struct play *play)
{
    KubePod like = some_pod(play)->report;
    if (!*like.group)
        return;
    KubePod *pod = &add_pod(play->bridge, "a/copy", 0, "")->report;
    like.uid = pod->uid;
    like.node = "";
    like.phase = KUBE_POD__PHASE__LIVE;
    like.is_terminating = false;
    *pod = like;
}

static void end_some_pod(struct play *play)
{
    KubePod *pod = &some_pod(play)->report;
    if (!pod->phase)
        pod->phase = *pod->node ? (KubePod__Phase)(1 + roll(play, 3)) : KUBE_POD__PHASE__GONE;
}

static void finish_terminating(struct play *play)
{
    vec_each (pod, &play->bridge->pods)
        if ((*pod)->report.is_terminating)
            (*pod)->report.phase = KUBE_POD__PHASE__GONE;
}

static void add_foreign_pod(struct play *play)
{
    const KubeNode *node = play->bridge->nodes.at[roll(play, NODES)];
    if (!node->is_gone)
        add_pod(play->bridge, "a/foreign", roll(play, 4), "app=1")->report.node = node->name;
}

static void change_node(struct play *play)
{
    KubeNode *node = play->bridge->nodes.at[roll(play, NODES)];
    node->allocatable->gpus = 4 + roll(play, 5);
    node->unschedulable = !roll(play, 4);
    node->is_gone = !roll(play, 5);
    /* What is left on a deleted node is in no domain, and so in nobody's way. */
    vec_each (next, &play->bridge->pods) {
        KubePod *pod = &(*next)->report;
        if (node->is_gone && text_equal(pod->node, node->name)) {
            set_labels(play->bridge, &pod->labels, &pod->n_labels, "app=left");
            pod->rules = MESSAGE_NEW(play->bridge->arena, pod_rules);
        }
    }
}

static void cancel_job(struct play *play)
{
    job_id id = some_pod(play)->job;
    if (id)
        yard_scancel(play->bridge->yard, id);
}

static void ask_why(struct play *play)
{
    const Reply *queue = yard_squeue(play->bridge->yard);
    const JobRecord *job = queue->n_jobs ? queue->jobs[roll(play, queue->n_jobs)] : NULL;
    if (job && job->state == JOB_STATE__PENDING)
        assert_string_not_equal(yard_why(play->bridge->yard, job->id)->summary, "");
}

static void restart(struct play *play)
{
    play->bridge->is_stuck = true;
    submit_pods(play);
    bridge_sync(play->bridge);
    (roll(play, 2) ? yard_restart : yard_reconfigure)(play->bridge->yard);
    (roll(play, 2) ? change_node : end_some_pod)(play);
    bridge_connect(play->bridge);
}

static void pass_time(struct play *play)
{
    bridge_pass(play->bridge, roll(play, 20));
}

/* ---- A run ---- */

/* With every pod gone, nothing may be left of any job, and each node is free to its last GPU. */
static void check_nothing_leaks(struct bridge *bridge)
{
    vec_each (pod, &bridge->pods)
        (*pod)->report.phase = KUBE_POD__PHASE__GONE;
    vec_each (node, &bridge->nodes)
        (*node)->is_gone = (*node)->unschedulable = 0;
    bridge_sync(bridge);
    const Reply *queue = yard_squeue(bridge->yard);
    for (size_t i = 0; i < queue->n_jobs; i++)
        assert_int_not_equal(queue->jobs[i]->end_time, 0);
    size_t first = bridge->pods.count;
    vec_each (node, &bridge->nodes)
        for (uint32_t i = 0; i < (*node)->allocatable->gpus; i++)
            add_pod(bridge, bridge->pods.count % 2 ? "a/last" : "b/last", 1, "app=last");
    bridge_sync(bridge);
    for (size_t i = first; i < bridge->pods.count; i++)
        assert_string_not_equal(bridge->pods.at[i]->report.node, "");
}

TEST(random_pods_break_no_rule_and_leak_nothing)
{
    static void (*const events[])(struct play *) = {
        submit_pods,        submit_pods,     submit_pods,
        end_some_pod,       end_some_pod,    end_some_pod,
        finish_terminating, add_foreign_pod, change_node,
        cancel_job,         ask_why,         restart,
        pass_time,          copy_some_pod,   copy_some_pod,
    };
    for (unsigned seed = 1; seed <= unit_number("BERTH_SEEDS", 25); seed++) {
        struct play play = {bridge_create(TWO_TEAMS), seed};
        struct bridge *bridge = play.bridge;
        bridge->on_bind = judge;
        if (seed % 2)
            yard_sacctmgr(bridge->yard,
                          "add account a,b GuaranteedTRES=gres/gpu=16 GrpTRES=gres/gpu=30");
        for (int i = 0; i < NODES; i++)
            add_node(bridge, arena_printf(bridge->arena, "k%d", i), 8,
                     arena_printf(bridge->arena, ZONE "=z%d", i % 3));
        submit_pods(&play);
        for (int turn = 0; turn < TURNS; turn++) {
            events[roll(&play, ARRAY_LEN(events))](&play);
            bridge_sync(bridge);
        }
        check_nothing_leaks(bridge);
        bridge_destroy(bridge);
    }
}
