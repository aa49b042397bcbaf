#include "workload.h"

#include "commands.h"

void workload_enrol(struct world *world)
{
    run_sacctmgr(world, "add qos low,high\n"
                        "modify qos high set Priority=10 Preempt=low,normal\n"
                        "modify qos low set GraceTime=15\n"
                        "modify cluster set QOS=normal,high,low\n"
                        "add account dept,blue\n"
                        "add account red,green Parent=dept\n"
                        "add user u1001,u1002,u1003 Account=red,green,blue");
}

/* ---- Submissions ---- */

/* One of the last few that a user has been told of, or NULL. */
static const struct submission *recent_submission(struct world *world)
{
    size_t count = world->audit->submissions.count;
    if (!count)
        return NULL;
    const struct submission *submission =
        world->audit->submissions.at[count - 1 - below(world, MIN(count, 8))];
    return submission->is_acknowledged ? submission : NULL;
}

static void add(struct buf *flags, const char *flag)
{
    buf_separate(flags, " ");
    buf_puts(flags, flag);
}

static const char *some_shape(struct world *world)
{
    if (sometimes(world, WIDE_JOBS, 2))
        return ONE_OF(world, "-N2 --gres=gpu:2", "-N3 --gres=gpu:4", "-N2-4 --gres=gpu:3", "-n12",
                      "-N4 -c6", "--gpus=6", "-n4 --gpus-per-task=1 -c2", "-N2 --exclusive",
                      "-N5 -c8");
    if (sometimes(world, GPU_SHARES, 3))
        return ONE_OF(world, "--gpus=0.5", "--gpus=0.25", "--gpus=0.7");
    return ONE_OF(world, "--gpus=1", "--gpus=2 -c3", "-N1 --gres=gpu:4", "--gres=gpu:h100:3", "-c5",
                  "-c8", "--mem=5G", "--exclusive", "--gres=gpu:a100:4");
}

static void add_part(struct world *world, struct buf *flags)
{
    add(flags, some_shape(world));
    if (sometimes(world, PARTITIONS, 2))
        add(flags, ONE_OF(world, "-peast", "-pwest", "-peast,west", "-pwest,main", "-phigh,main"));
    else if (sometimes(world, PREEMPTION, 3))
        add(flags, "-phigh");
    if (sometimes(world, TOPOLOGY, 3))
        add(flags,
            ONE_OF(world, "--within=rack", "--within=zone", "--across=zone", "--across=rack",
                   "--prefer-within=rack@1", "--prefer-across=zone", "-Czone:z1", "-xn[0-1]"));
    if (sometimes(world, AFFINITY, 3))
        add(flags, ONE_OF(world, "--tag=a", "--tag=a", "--near=a@zone", "--apart=a@rack",
                          "--tag=a --apart=a@host", "--volume=data", "--bandwidth=60G"));
}

static void add_dependency(struct world *world, struct buf *flags)
{
    const struct submission *target = recent_submission(world);
    const char *kind = ONE_OF(world, "after", "afterany", "afterok", "afterok", "afternotok");
    if (target)
        add(flags, TEXT(world, "-d%s:%u", kind, target->id));
}

/* Options of a batch job that srun has no use for. */
static void add_batch_options(struct world *world, struct buf *flags)
{
    if (one_in(world, 4))
        add(flags, "--no-requeue");
    if (sometimes(world, HOLDS, 8))
        add(flags, ONE_OF(world, "--hold", "--begin=now+90"));
    if (sometimes(world, TIME_LIMITS, 10))
        add(flags, ONE_OF(world, "--time-min=1", "--deadline=now+6minutes"));

    if (sometimes(world, ARRAYS, 4)) {
        add(flags, ONE_OF(world, "--array=0-2", "--array=0-4%2"));
    } else if (sometimes(world, REPLICAS, 6)) {
        add(flags, ONE_OF(world, "--replicas=2", "--replicas=3"));
    } else if (sometimes(world, HETEROGENEOUS_JOBS, 5)) {
        add(flags, ":");
        add_part(world, flags);
    }
}

static void submit(struct world *world)
{
    struct buf flags = {0};
    add(&flags, ONE_OF(world, "-t1", "-t2", "-t3", "-t5"));
    add(&flags, ONE_OF(world, "-Ared", "-Agreen", "-Ablue"));
    if (sometimes(world, PREEMPTION, 2) || sometimes(world, LIMITS, 3))
        add(&flags, ONE_OF(world, "-qhigh", "-qlow"));
    if (sometimes(world, NODE_LOSS, 8))
        add(&flags, "--no-kill");
    if (sometimes(world, LICENSES, 3))
        add(&flags, ONE_OF(world, "-Ltool", "-Ltool:2"));
    if (sometimes(world, RESERVATIONS, 6))
        add(&flags, "--reservation=" RESERVATION_NAME);
    if (sometimes(world, DEPENDENCIES, 4))
        add_dependency(world, &flags);
    add_part(world, &flags);
    bool is_srun = sometimes(world, STEPS, 6);
    if (!is_srun)
        add_batch_options(world, &flags);
    run_submit(world, FIRST_USER + below(world, USERS), buf_text(&flags), is_srun);
    buf_free(&flags);
}

/* ---- Changes to jobs ---- */

static void act_on_recent(struct world *world, Act__Verb verb, const char *settings)
{
    const struct submission *target = recent_submission(world);
    if (!target)
        return;
    const char *tasks = *target->spec->array ? ONE_OF(world, "", "_1", "_[1-2]") : "";
    run_act(world, verb, target->id, tasks, settings);
}

static void cancel(struct world *world)
{
    act_on_recent(world, ACT__VERB__CANCEL, "");
}

static void hold_or_release(struct world *world)
{
    act_on_recent(world, one_in(world, 2) ? ACT__VERB__HOLD : ACT__VERB__RELEASE, "");
}

static void requeue(struct world *world)
{
    act_on_recent(world, one_in(world, 4) ? ACT__VERB__REQUEUE_HELD : ACT__VERB__REQUEUE, "");
}

static void suspend_or_resume(struct world *world)
{
    act_on_recent(world, one_in(world, 2) ? ACT__VERB__SUSPEND : ACT__VERB__RESUME, "");
}

static void update(struct world *world)
{
    act_on_recent(world, ACT__VERB__UPDATE,
                  ONE_OF(world, "TimeLimit=1", "TimeLimit=4", "Priority=9000", "Nice=50"));
}

/* ---- Changes to the site ---- */

static void update_node(struct world *world)
{
    const char *node = TEXT(world, "n%u", below(world, NODES));
    run_update_nodes(world, node,
                     ONE_OF(world, "State=DOWN Reason=fan", "State=DRAIN Reason=fan",
                            "GresDrain=gpu:1 Reason=fan"));
}

static void resume_nodes(struct world *world)
{
    run_update_nodes(world, "ALL", "State=RESUME GresResume=ALL");
}

static void update_partition(struct world *world)
{
    const char *name = ONE_OF(world, "main", "high", "east");
    run_update_partition(world, name, ONE_OF(world, "State=DOWN", "State=UP", "State=UP"));
}

static void reserve(struct world *world)
{
    const char *when = ONE_OF(world, "now Duration=6", "now+2minutes Duration=4");
    const char *nodes = ONE_OF(world, "n[0-2]", "n[3-6]");
    run_reserve(
        world, one_in(world, 2) ? CHANGE_RESERVATION__VERB__CREATE : below(world, 3),
        TEXT(world, "StartTime=%s Nodes=%s Users=u1001,u1002 Flags=IGNORE_JOBS", when, nodes));
}

/* Accounts and QOS limit different things, so that neither lifts the other's limit. */
static void change_limit(struct world *world)
{
    const char *account = ONE_OF(world, "dept", "red", "blue");
    const char *qos = ONE_OF(world, "normal", "high");
    int scale = one_in(world, 4) ? 0 : (int)between(world, 1, 3);
    const struct {
        const char *entity, *name, *limit;
        int unit;
    } limits[] =
        {
            {"account", account, "GrpTRES=gres/gpu", 4},
            {"account", account, "GrpJobs", 1},
            {"qos", qos, "GrpTRES=cpu", 12},
            {"qos", qos, "MaxJobsPerUser", 1},
        },
      *chosen = &limits[below(world, ARRAY_LEN(limits))];
    run_sacctmgr(world, TEXT(world, "modify %s %s set %s=%d", chosen->entity, chosen->name,
                             chosen->limit, scale ? scale * chosen->unit : -1));
}

static void change_guarantee(struct world *world)
{
    const char *account = ONE_OF(world, "dept", "red", "blue");
    run_sacctmgr(world, TEXT(world, "modify account %s set GuaranteedTRES=gres/gpu=%s", account,
                             ONE_OF(world, "4", "8", "12", "-1")));
}

void workload_lift_limits(struct world *world)
{
    run_sacctmgr(world, "modify account dept,red,blue set GrpTRES=gres/gpu=-1 GrpJobs=-1\n"
                        "modify qos normal,high set GrpTRES=cpu=-1 MaxJobsPerUser=-1");
}

void workload_take_turn(struct world *world)
{
    static const struct chance commands[] = {
        {ALWAYS, 30, submit},
        {CANCELS, 4, cancel},
        {HOLDS, 4, hold_or_release},
        {REQUEUES, 4, requeue},
        {SUSPENSIONS, 3, suspend_or_resume},
        {TIME_LIMITS, 3, update},
        {OPERATORS, 3, update_node},
        {ALWAYS, 2, resume_nodes},
        {PARTITIONS, 3, update_partition},
        {RESERVATIONS, 3, reserve},
        {LIMITS, 5, change_limit},
        {GUARANTEES, 3, change_guarantee},
    };
    take_chance(world, commands, ARRAY_LEN(commands));
}
