/* On random clusters: every remedy holds when it is applied, and asking changes no decision. */
#include "yard.h"

#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"

enum {
    SEEDS = SOME_SEEDS(120),
    JOBS = 16,
};

struct trial {
    struct yard *yard;
    uint64_t seed, random;
    const char *conf;
    bool books_all; /* every waiting job has a booking, which only moves earlier */
    struct {
        job_id id;
        uid_t uid;
        const char *flags;
    } jobs[JOBS];
};

static uint32_t below(struct trial *trial, uint32_t bound)
{
    trial->random = trial->random * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(trial->random >> 33) % bound;
}

#define ONE_OF(trial, ...)                                                                         \
    ((const char *[]){__VA_ARGS__})[below(trial, ARRAY_LEN(((const char *[]){__VA_ARGS__})))]

static void open_trial(struct trial *trial, uint64_t seed)
{
    *trial = (struct trial){.seed = seed, .random = seed};
    const char *policy = ONE_OF(trial, "adaptive", "easy", "conservative", "fcfs", "sjf");
    bool preempts = below(trial, 3) == 0;
    struct buf conf = {0};
    buf_printf(&conf,
               "SchedulerPolicy=%s\nTopologyLevels=zone,rack\nSelectTypeParameters=CR_Core_Memory\n"
               "DefMemPerCPU=100\nLicenses=lic:2\n%s",
               policy, preempts ? "PreemptType=preempt/partition_prio\nPreemptMode=CANCEL\n" : "");
    uint32_t nodes = 4 + below(trial, 5);
    for (uint32_t i = 0; i < nodes; i++)
        buf_printf(&conf,
                   "NodeName=n%u CPUs=8 RealMemory=8192 Gres=gpu:%s:4 Features=%s "
                   "Labels=zone:z%u,rack:r%u\n",
                   i, i % 3 ? "a100" : "h100", i % 2 ? "odd" : "even", i / 4, i / 2);
    buf_printf(&conf,
               "PartitionName=main Nodes=ALL Default=YES MaxTime=8:00:00\n"
               "PartitionName=side Nodes=n[0-2] MaxTime=2:00:00 PriorityTier=%d\n",
               1 + preempts);
    trial->yard = yard_create(buf_text(&conf));
    trial->conf = arena_take(&trial->yard->arena, &conf);
    trial->books_all = !preempts && text_equal(policy, "conservative");
    if (below(trial, 3) == 0) {
        yard_sacctmgr(trial->yard, "add account team GrpTRES=gres/gpu=10\n"
                                   "add user u1 Account=team\n");
        trial->books_all = false;
    }
    if (below(trial, 4) == 0)
        yard_drain(trial->yard, "n1");
}

static void submit_one(struct trial *trial, size_t index)
{
    const char *size = ONE_OF(trial, "--gpus=1", "--gpus=2", "--gpus=3", "--gpus=6", "-N1 --gpus=4",
                              "--gres=gpu:h100:2", "-N2 --gpus-per-node=2", "-N3 --gres=gpu:3",
                              "-n4 --gpus-per-task=1 -c2", "-N2-4 --gres=gpu:4", "-c6 --mem=6G");
    const char *rule = ONE_OF(trial, "", "", "", "--within=rack", "--within=rack", "--within=zone",
                              "--prefer-within=rack@20", "--across=rack", "-Codd", "-wn0",
                              "--exclusive", "-Llic", "-pside", "-pmain,side", "--array=0-1");
    /* A booking may be set back when an array's next task comes up, a job gives up a rule, or a
     * licence is returned. */
    if (trial->books_all &&
        (strstr(rule, "array") || strstr(rule, "prefer") || strstr(rule, "lic")))
        rule = "";
    const char *time = ONE_OF(trial, "10", "30", "60", "90", "240");
    struct yard *yard = trial->yard;
    trial->jobs[index].uid = yard->uid = 1 + below(trial, 3);
    trial->jobs[index].flags = arena_printf(&yard->arena, "%s %s -t%s", size, rule, time);
    trial->jobs[index].id = yard_sbatch(yard, trial->jobs[index].flags);
    yard_pass(yard, below(trial, 3) * (seconds)97);
}

/* A later start is only an estimate, unless the job is booked. */
static bool starts_as_told(struct trial *trial, job_id id, const Prospect *prospect)
{
    if (!id || (prospect->start_in && !trial->books_all))
        return id;
    for (seconds end = trial->yard->now + prospect->start_in;;) {
        if (yard_started(trial->yard, id))
            return true;
        if (trial->yard->now >= end)
            return false;
        yard_pass(trial->yard, MIN(end - trial->yard->now, 5 * (seconds)MINUTE));
    }
}

static bool resubmit(struct trial *trial, size_t index, const Remedy *remedy)
{
    struct buf flags = {0};
    buf_printf(&flags, "%s ", trial->jobs[index].flags);
    text_join(&flags, remedy->options, remedy->n_options, " ");
    return yard_scancel(trial->yard, trial->jobs[index].id) &&
           starts_as_told(trial, yard_sbatch(trial->yard, buf_text(&flags)), remedy->resubmitted);
}

static bool update(struct trial *trial, size_t index, const Remedy *remedy)
{
    return yard_scontrol(trial->yard, remedy->command, remedy->n_command) &&
           starts_as_told(trial, trial->jobs[index].id, remedy->updated);
}

/* Each remedy is applied in a process of its own, to the very state that it was offered for. */
static void check(struct trial *trial, size_t index, const Remedy *remedy,
                  bool (*apply)(struct trial *, size_t, const Remedy *))
{
    fflush(NULL);
    pid_t child = fork();
    if (child == 0)
        _exit(!apply(trial, index, remedy));
    int status = 1;
    assert_int_equal(waitpid(child, &status, 0), child);
    if (status == 0)
        return;
    print_error("%s", trial->conf);
    for (size_t i = 0; i < JOBS; i++)
        print_error("%u u%u %s\n", trial->jobs[i].id, trial->jobs[i].uid, trial->jobs[i].flags);
    const Prospect *prospect = apply == update ? remedy->updated : remedy->resubmitted;
    fail_msg("seed %ju: job %u does not start in %jd s when %s with %s %s", (uintmax_t)trial->seed,
             trial->jobs[index].id, (intmax_t)prospect->start_in,
             apply == update ? "updated" : "submitted again", remedy->options[0],
             remedy->n_options > 1 ? remedy->options[1] : "");
}

static size_t check_remedies(struct trial *trial, size_t index)
{
    job_id id = trial->jobs[index].id;
    trial->yard->uid = trial->jobs[index].uid;
    const Explanation *why = id ? yard_why(trial->yard, id) : NULL;
    if (!why || why->job->state != JOB_STATE__PENDING || yard_started(trial->yard, id))
        return 0;
    assert_true(*why->summary);
    assert_string_not_equal(why->cause, "turn");
    for (size_t i = 0; i < why->n_remedies; i++) {
        if (why->remedies[i]->resubmitted)
            check(trial, index, why->remedies[i], resubmit);
        if (why->remedies[i]->updated)
            check(trial, index, why->remedies[i], update);
    }
    return why->n_remedies;
}

TEST(every_remedy_holds)
{
    size_t checked = 0;
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        struct trial trial;
        open_trial(&trial, seed);
        for (size_t i = 0; i < JOBS; i++)
            submit_one(&trial, i);
        for (size_t i = 0; i < JOBS; i++)
            checked += check_remedies(&trial, i);
        yard_destroy(trial.yard);
    }
    assert_true(checked > SEEDS);
}

static char *play(uint64_t seed, bool asks)
{
    struct trial trial;
    open_trial(&trial, seed);
    for (size_t i = 0; i < (size_t)2 * JOBS; i++) {
        if (i < JOBS)
            submit_one(&trial, i);
        else
            yard_pass(trial.yard, 25 * (seconds)MINUTE);
        for (size_t k = i % 2; asks && k < JOBS; k += 2)
            if (trial.jobs[k].id)
                yard_why(trial.yard, trial.jobs[k].id);
    }
    char *starts = buf_take(&trial.yard->starts);
    yard_destroy(trial.yard);
    return starts;
}

TEST(asking_changes_no_decision)
{
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        char *left_alone = play(seed, false), *asked = play(seed, true);
        assert_string_equal(asked, left_alone);
        free(left_alone);
        free(asked);
    }
}
