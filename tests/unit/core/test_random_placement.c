/* Every kind of placement rule at once, under limits, preemption and reservations, while nodes
 * fail, labels change and the controller restarts. BERTH_SEEDS and BERTH_SEED work as in trial.h.
 */
#include "referee.h"

#include <stdio.h>

#include "base/text.h"

enum {
    SEEDS = SOME_SEEDS(20),
    TURNS = 90,
};

struct dice {
    uint64_t state;
};

struct trial {
    unsigned seed;
    struct dice events, questions; /* apart, so that a trial is the same without its questions */
    struct yard *yard;
    struct referee referee;
    struct arena arena;
    bool plans, preempts;
    job_id last_job;
    struct buf log;
};

static uint32_t below(struct dice *dice, size_t bound)
{
    dice->state = dice->state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)((dice->state >> 33) % bound);
}

#define ONE_OF(dice, ...)                                                                          \
    ((const char *[]){__VA_ARGS__}[below(dice, ARRAY_LEN(((const char *[]){__VA_ARGS__})))])
#define TEXT(trial, ...) arena_printf(&(trial)->arena, __VA_ARGS__)
#define LOG(trial, ...) (buf_printf(&(trial)->log, __VA_ARGS__), buf_putc(&(trial)->log, '\n'))

static void expect(struct trial *trial, bool holds, job_id id, const char *otherwise)
{
    if (holds)
        return;
    fprintf(stderr, "%s", buf_text(&trial->log));
    fail_msg("seed %u: job %u %s", trial->seed, id, otherwise);
}

/* ---- The site ---- */

static const char *write_conf(struct trial *trial)
{
    struct dice *dice = &trial->events;
    const char *policy = ONE_OF(dice, "adaptive", "easy", "conservative", "fcfs");
    const char *preemption = ONE_OF(dice, "", "REQUEUE", "REQUEUE", "CANCEL");
    trial->plans = !text_equal(policy, "fcfs");
    trial->preempts = *preemption;
    struct buf conf = {0};
    buf_printf(&conf,
               "SchedulerPolicy=%s\nTopologyLevels=zone,rack\nSelectTypeParameters=CR_Core_Memory\n"
               "DefMemPerCPU=100\nLicenses=lic:2\nGresTypes=gpu\nMinJobAge=2\n",
               policy);
    if (*preemption)
        buf_printf(&conf, "PreemptType=preempt/partition_prio\nPreemptMode=%s\n", preemption);
    for (int i = 0; i < NODES; i++)
        buf_printf(&conf,
                   "NodeName=n%d Sockets=2 CoresPerSocket=4 RealMemory=8192 Gres=gpu:4 "
                   "Bandwidth=%dG Weight=%d Labels=zone:z%d%s\n",
                   i, NODE_GBITS, 1 + (i % 5 == 0), i / 4,
                   i < NODES - 1 ? TEXT(trial, ",rack:r%d", i / 2) : "");
    for (int i = 0; i < NODES / 2; i++)
        buf_printf(&conf, "DomainName=rack:r%d Bandwidth=%dG\n", i, UPLINK_GBITS);
    uint32_t grace = below(dice, 3) * 100;
    buf_printf(&conf,
               "VolumeName=data Nodes=n[0-%d] Bandwidth=%dG\n"
               "PartitionName=main Nodes=ALL Default=YES GraceTime=%u\n"
               "PartitionName=high Nodes=n[0-9] PriorityTier=2 PreemptMode=OFF\n",
               VOLUME_NODES - 1, VOLUME_GBITS, grace);
    LOG(trial, "%s, preemption '%s', grace %u", policy, preemption, grace);
    return arena_take(&trial->arena, &conf);
}

static const char gres_conf[] =
    "NodeName=n[0,2,4,6,8,10] Name=gpu File=/dev/nvidia0 Cores=0-3 Links=-1,2,0,0\n"
    "NodeName=n[0,2,4,6,8,10] Name=gpu File=/dev/nvidia1 Cores=0-3 Links=2,-1,0,0\n"
    "NodeName=n[0,2,4,6,8,10] Name=gpu File=/dev/nvidia2 Cores=4-7 Links=0,0,-1,2\n"
    "NodeName=n[0,2,4,6,8,10] Name=gpu File=/dev/nvidia3 Cores=4-7 Links=0,0,2,-1\n"
    "NodeName=n[1,3,5,7,9,11] Name=gpu File=/dev/nvidia0 Cores=0-3 Links=-1,0,2,0\n"
    "NodeName=n[1,3,5,7,9,11] Name=gpu File=/dev/nvidia1 Cores=0-3 Links=0,-1,0,2\n"
    "NodeName=n[1,3,5,7,9,11] Name=gpu File=/dev/nvidia2 Cores=4-7 Links=2,0,-1,0\n"
    "NodeName=n[1,3,5,7,9,11] Name=gpu File=/dev/nvidia3 Cores=4-7 Links=0,2,0,-1\n";

static const char topology_conf[] = "SwitchName=s0 Nodes=n[0-2]\nSwitchName=s1 Nodes=n[3-5]\n"
                                    "SwitchName=s2 Nodes=n[6-8]\nSwitchName=s3 Nodes=n[9-11]\n"
                                    "SwitchName=top Switches=s[0-3]\n";

static void judge_start(struct yard *yard, const JobRecord *job)
{
    struct trial *trial = yard->context;
    buf_printf(&trial->log, "  %u.%u starts on", job->id, job->attempt);
    for (size_t i = 0; i < job->n_grants; i++)
        buf_printf(&trial->log, " %s:%s", job->grants[i]->node, job->grants[i]->cpu_ids);
    LOG(trial, " %s", job->relaxed);
    const char *broken = referee_judge(&trial->referee, job);
    expect(trial, !broken, job->id, TEXT(trial, "breaks %s", broken ? broken : ""));
}

static void open_trial(struct trial *trial, unsigned seed)
{
    *trial = (struct trial){seed, .events = {seed}, .questions = {~seed}};
    trial->yard =
        yard_create_from((struct site_files){write_conf(trial), gres_conf, topology_conf});
    trial->yard->on_start = judge_start;
    trial->yard->context = trial;
    trial->referee.yard = trial->yard;
    for (int node = 0; node < NODES; node++)
        trial->referee.racks[node] = node < NODES - 1 ? node / 2 : NO_DOMAIN;
    yard_sacctmgr(trial->yard, "add account red,blue\nadd user u1,u2 Account=red\n"
                               "add user u3 Account=blue\n");
}

/* ---- Jobs ---- */

static const char *some_rule(struct dice *dice)
{
    return ONE_OF(dice, "--within=rack", "--within=zone", "--within=switch", "--within=numa",
                  "--within=island", "--within=zone,numa", "--across=zone", "--across=rack",
                  "--across=host:2", "--prefer-within=rack", "--prefer-within=rack@10",
                  "--prefer-within=island@5", "--prefer-within=numa", "--prefer-across=zone",
                  "--prefer-across=rack@5", "--switches=1@3", "--segment=2", "--tag=a", "--tag=a",
                  "--tag=a,b", "--near=a@rack", "--near=a@zone --tag=a", "--apart=a@rack",
                  "--apart=b@zone --tag=b", "--prefer-near=a@host@5", "--prefer-apart=a@zone",
                  "--bandwidth=40G", "--bandwidth=60G", "--volume=data", "--volume=data:20G",
                  "-C!rack:r0", "--prefer=zone:z1", "--exclusive", "-phigh", "-phigh",
                  "-phigh,main");
}

static void add_part(struct dice *dice, struct buf *flags)
{
    buf_puts(flags, ONE_OF(dice, "--gpus=1", "--gpus=2 -c3", "--gpus=0.5", "--gpus=6", "-c4",
                           "-N1 --gpus=4", "-N2 --gpus-per-node=2", "-N3 --gres=gpu:3",
                           "-n4 --gpus-per-task=1 -c2", "-N2-4 --gres=gpu:2", "-N4 -c4", "-n12"));
    for (uint32_t count = below(dice, 4); count; count--)
        buf_printf(flags, " %s", some_rule(dice));
}

static const char *some_flags(struct trial *trial, struct dice *dice)
{
    struct buf flags = {0};
    buf_printf(&flags, "-t%s ", ONE_OF(dice, "10", "30", "60", "240"));
    const char *form =
        ONE_OF(dice, "", "", "", "", "-phigh", "-phigh", ":", "--array=0-2", "-Llic",
               "--reservation=kept", "--time-min=5", "--replicas=2",
               "--replicas=2 --on-failure=relax", "--replicas=4 --across=zone",
               "--replicas=2 --within=rack", "--replicas=3 --across=zone --on-failure=relax");
    if (*form == ':')
        add_part(dice, &flags);
    buf_printf(&flags, " %s ", form);
    add_part(dice, &flags);
    return arena_take(&trial->arena, &flags);
}

static void submit(struct trial *trial)
{
    const char *flags = some_flags(trial, &trial->events);
    trial->yard->uid = 1 + below(&trial->events, 3);
    LOG(trial, "u%u: sbatch %s", trial->yard->uid, flags);
    job_id id = yard_sbatch(trial->yard, flags);
    LOG(trial, "  is %u %s", id, trial->yard->refusal);
    trial->last_job = MAX(trial->last_job, id);
    trial->yard->uid = 0;
}

static job_id recent_job(const struct trial *trial, struct dice *dice)
{
    return MAX(trial->last_job + 2, 16) - below(dice, 16);
}

static void change_job(struct trial *trial)
{
    struct dice *dice = &trial->events;
    job_id id = recent_job(trial, dice);
    const char *change = ONE_OF(
        dice, "Within=rack", "Within=", "Across=zone", "Across=", "PreferWithin=rack@5", "Tag=a",
        "Tag=", "Near=", "Apart=a@host", "Bandwidth=40G", "Volume=data:20G", "Partition=high",
        "NumNodes=2", "TimeLimit=90", "Priority=9000", "Nice=50", "requeue", "cancel");
    LOG(trial, "job %u: %s", id, change);
    if (text_equal(change, "cancel"))
        yard_scancel(trial->yard, id);
    else if (text_equal(change, "requeue"))
        yard_scontrol(trial->yard, (const char *[]){"", change, TEXT(trial, "%u", id)}, 3);
    else
        yard_scontrol(trial->yard,
                      (const char *[]){"", "update", TEXT(trial, "JobId=%u", id), change}, 4);
}

/* It makes the bookings that the plan had put off, so it is no mere question. */
static void test_only(struct trial *trial)
{
    const char *flags = some_flags(trial, &trial->events);
    LOG(trial, "sbatch --test-only %s", flags);
    yard_test_only(trial->yard, flags);
}

static void end_job(struct trial *trial)
{
    struct yard *yard = trial->yard;
    if (!yard->running.count)
        return;
    const JobRecord *job = yard->running.at[below(&trial->events, yard->running.count)];
    uint32_t code = below(&trial->events, 2);
    LOG(trial, "job %u exits with %u", job->id, code);
    yard_exit(yard, job, code);
}

/* ---- Other events ---- */

static void update_nodes(struct trial *trial, const char *nodes, const char *settings)
{
    LOG(trial, "%s: %s", nodes, settings);
    assert_true(yard_update_nodes(trial->yard, nodes, settings));
}

static void trouble_node(struct trial *trial)
{
    const char *node = TEXT(trial, "n%u", below(&trial->events, NODES));
    update_nodes(trial, node,
                 ONE_OF(&trial->events, "State=DOWN Reason=fan", "State=DRAIN Reason=fan",
                        "GresDrain=gpu:1 Reason=fan"));
}

static void mend_nodes(struct trial *trial)
{
    update_nodes(trial, "n[0-11]", "State=RESUME GresResume=ALL");
}

static void move_node(struct trial *trial)
{
    uint32_t node = below(&trial->events, NODES), rack = below(&trial->events, NODES / 2);
    trial->referee.racks[node] = (int)rack;
    update_nodes(trial, TEXT(trial, "n%u", node), TEXT(trial, "Labels=rack:r%u", rack));
}

static void change_limit(struct trial *trial)
{
    const char *limit = ONE_OF(&trial->events, "GrpTRES=gres/gpu=10", "GrpTRES=gres/gpu=-1",
                               "GrpTRES=node=5", "GrpTRES=node=-1", "GuaranteedTRES=gres/gpu=12");
    const char *account = ONE_OF(&trial->events, "red", "blue");
    LOG(trial, "account %s: %s", account, limit);
    yard_sacctmgr(trial->yard, TEXT(trial, "modify account %s set %s", account, limit));
}

static void reserve(struct trial *trial)
{
    ChangeReservation__Verb verb = below(&trial->events, 3);
    const char *settings = ONE_OF(&trial->events, "StartTime=now Duration=60 Nodes=n[2-7]",
                                  "StartTime=now+9minutes Duration=30 Nodes=n[0-3]");
    LOG(trial, "reservation, verb %d: %s", verb, settings);
    yard_reserve(trial->yard, verb, TEXT(trial, "%s Users=u1,u2 Flags=IGNORE_JOBS", settings));
}

static void pass_time(struct trial *trial)
{
    seconds time = 1 + below(&trial->events, (size_t)10 * MINUTE);
    LOG(trial, "%jd s pass", (intmax_t)time);
    yard_pass(trial->yard, time);
}

static void restart(struct trial *trial)
{
    LOG(trial, "restart");
    yard_restart(trial->yard);
}

static void change_site(struct trial *trial)
{
    trial->yard->files.slurm = write_conf(trial);
    yard_reconfigure(trial->yard);
}

/* A new scheduler remembers no failure. Where no plan can come out otherwise, it starts nothing. */
static void start_afresh(struct trial *trial)
{
    struct yard *yard = trial->yard;
    size_t before = yard->starts.length;
    bool is_settled = !trial->plans && !trial->preempts;
    LOG(trial, "reconfigure");
    yard_reconfigure(yard);
    expect(trial, !is_settled || yard->starts.length == before, 0, "was overlooked");
}

static void take_turn(struct trial *trial)
{
    static const struct {
        void (*happen)(struct trial *trial);
        uint32_t percent;
    } events[] = {
        {submit, 39}, {test_only, 3},   {change_job, 12},  {end_job, 10},   {pass_time, 12},
        {reserve, 3}, {move_node, 3},   {trouble_node, 5}, {mend_nodes, 3}, {change_limit, 4},
        {restart, 2}, {change_site, 1}, {start_afresh, 3},
    };
    size_t index = 0;
    for (uint32_t roll = below(&trial->events, 100); roll >= events[index].percent; index++)
        roll -= events[index].percent;
    events[index].happen(trial);
}

/* ---- Questions ---- */

/* `why` asks the placement code afresh, and so would find a job that a pass has overlooked. */
static void ask(struct trial *trial)
{
    struct dice *dice = &trial->questions;
    job_id id = recent_job(trial, dice);
    const Explanation *why = yard_why(trial->yard, id);
    expect(trial, !why || !text_equal(why->cause, "turn"), id, "waits for no reason");
    if (below(dice, 4) == 0)
        assert_non_null(yard_drill(trial->yard,
                                   ONE_OF(dice, "zone:z0", "switch:s2", "host:n4", "volume:data")));
    if (below(dice, 4) == 0)
        yard_squeue(trial->yard);
}

/* ---- The end ---- */

static bool waits_for_others(const JobSpec *spec)
{
    bool waits = *spec->parts[0]->reservation;
    for (size_t i = 0; i < spec->n_parts; i++)
        for (size_t k = 0; k < spec->parts[i]->n_rules; k++)
            waits |= spec->parts[i]->rules[k]->kind == RULE__KIND__NEAR &&
                     !spec->parts[i]->rules[k]->soft;
    return waits;
}

static void drain_queue(struct trial *trial)
{
    struct yard *yard = trial->yard;
    mend_nodes(trial);
    yard_reserve(yard, CHANGE_RESERVATION__VERB__DELETE, "");
    yard_sacctmgr(yard, "modify account red,blue set GrpTRES=gres/gpu=-1,node=-1");
    for (int idle = 0; idle < 3; idle = yard->running.count ? 0 : idle + 1)
        yard_pass(yard, 10 * (seconds)MINUTE);
    const Reply *left = yard_squeue(yard);
    for (size_t i = 0; i < left->n_jobs; i++) {
        if (left->jobs[i]->end_time)
            continue;
        const Explanation *why = yard_why(yard, left->jobs[i]->id);
        const JobRecord *job = why->job; /* or the replica that it waits behind */
        const JobSpec *spec =
            MESSAGE_UNPACK(&trial->arena, job_spec, job->spec.data, job->spec.len);
        expect(trial, job->reason == REASON__BAD_CONSTRAINTS || waits_for_others(spec), job->id,
               TEXT(trial, "waits on an idle cluster: %s", why->summary));
    }
}

/* Returns all that happened. */
static char *play(unsigned seed, bool asks)
{
    struct trial trial;
    open_trial(&trial, seed);
    for (int turn = 0; turn < TURNS; turn++) {
        take_turn(&trial);
        if (asks)
            ask(&trial);
    }
    drain_queue(&trial);
    yard_destroy(trial.yard);
    arena_free(&trial.arena);
    return buf_take(&trial.log);
}

static void expect_same(unsigned seed, const char *left_alone, const char *asked)
{
    size_t same = 0;
    while (asked[same] && asked[same] == left_alone[same])
        same++;
    if (asked[same] == left_alone[same])
        return;
    fprintf(stderr, "%.*s\nleft alone: %.200s\n", (int)same, asked, left_alone + same);
    fail_msg("seed %u: after questions: %.200s", seed, asked + same);
}

TEST(no_hard_rule_is_broken_no_job_is_left_and_questions_change_nothing)
{
    unsigned last = unit_number("BERTH_SEED", unit_number("BERTH_SEEDS", SEEDS));
    for (unsigned seed = unit_number("BERTH_SEED", 1); seed <= last; seed++) {
        char *left_alone = play(seed, false), *asked = play(seed, true);
        expect_same(seed, left_alone, asked);
        free(left_alone);
        free(asked);
    }
}
