/* The random trials, on a site that is shared: limits, priorities, preemption, guarantees and
 * reservations, all changing while jobs come and go and the controller is killed. */
#include "trial.h"

#include <signal.h>
#include <stdio.h>

#include "base/text.h"

/* The bits choose the settings. */
static uint32_t site;

static uint32_t draw(uint32_t *bits, uint32_t limit)
{
    uint32_t drawn = *bits % limit;
    *bits /= limit;
    return drawn;
}

static void share(struct cluster *cluster)
{
    static const char *const policies[] = {"backfill", "fcfs", "easy", "conservative", "adaptive"};
    static const char *const modes[] = {"REQUEUE", "CANCEL", "REQUEUE,WITHIN", "REQUEUE,PRIORITY"};
    struct settings *settings = &cluster->settings;
    uint32_t bits = site;
    settings->scheduler_policy = policies[draw(&bits, ARRAY_LEN(policies))];
    settings->preempt.type = draw(&bits, 3);
    settings->preempt.mode = modes[draw(&bits, ARRAY_LEN(modes))];
    settings->preempt.exempt_time = draw(&bits, 3) ? 0 : MINUTE;
    settings->preempt.reclaim_licenses = draw(&bits, 2);
    settings->enforce_associations = settings->enforce_qos = draw(&bits, 2);
    settings->safe_limits = draw(&bits, 2);
    settings->priority.is_multifactor = draw(&bits, 2);
    settings->priority.by_dominant_resource = draw(&bits, 2);
    for (int factor = 0; factor < FACTOR_COUNT; factor++)
        settings->priority.weights[factor] = 1000;
    vec_push(&cluster->licenses, (struct license){"tool", 2});
    if (cluster->nodes.count > 1)
        vec_each (device, &cluster->nodes.at[1]->devices)
            device->type = cluster_intern(cluster, "h100");

    struct partition *lent = cluster->default_partition;
    struct partition *owned = cluster_add_partition(cluster, "owned");
    bitset_copy(&owned->nodes, &lent->nodes);
    lent->preempt_mode = settings->preempt.mode;
    lent->grace_time = draw(&bits, 2) ? MINUTE : 0;
    lent->node_weights = "n1:2";
    owned->default_memory = lent->default_memory;
    owned->preempt_mode = "OFF";
    owned->priority_tier = lent->priority_tier + 1;
    owned->preempts_for_weight = draw(&bits, 2);
    owned->qos = "bought";
}

static const char *some_account(struct trial *trial)
{
    return ONE_OF(trial, "red", "green", "blue");
}

static const char *some_qos(struct trial *trial)
{
    return ONE_OF(trial, "normal", "normal", "high", "low");
}

static const char *some_partitions(struct trial *trial)
{
    return ONE_OF(trial, "main", "main", "owned", "owned,main");
}

/* ---- Accounts ---- */

static const char *const roster[] = {
    "add qos low,bought,high",
    "modify qos high set Priority=10 Preempt=low,normal",
    "modify cluster set QOS=normal,high,low",
    "add account dept,blue,other",
    "add account red,green Parent=dept",
    "add user 1001,1002 Account=other,red,green,blue",
};

static void enrol(struct trial *trial)
{
    for (size_t i = 0; i < ARRAY_LEN(roster); i++)
        assert_string_equal(manage(trial->world, ROOT, roster[i]), "");
}

static void begin(struct trial *trial)
{
    site = below(trial, UINT32_MAX);
    trial->world->adapt = share;
    world_reconfigure(trial->world);
    enrol(trial);
}

/* Accounts and QOS limit different things, so that neither lifts the other's. */
static const char *const account_limits[] = {
    "GrpTRES=gres/gpu", "GrpTRES=gres/gpu:a100",   "GrpTRES=node", "GrpSubmitJobs",
    "GrpJobsAccrue",    "GuaranteedTRES=gres/gpu", "MaxJobs",      "GuaranteedTRES=gres/gpu:h100",
    "GrpWall",          "GuaranteedTRES=gres/gpu", "MaxTRES=cpu",  "GuaranteedTRES=cpu",
};
static const char *const qos_limits[] = {
    "GrpTRES=cpu",
    "GrpJobs",
    "MaxTRESPerUser=gres/gpu:h100",
    "MaxJobsPerAccount",
    "MaxJobsAccruePerUser",
    "GrpTRESMins=cpu",
    "MaxWall",
    "MinTRESPerJob=cpu",
    "MaxTRESRunMinsPerUser=cpu",
};

static void change_limit(struct trial *trial)
{
    bool of_qos = one_in(trial, 3);
    const char *name = of_qos ? ONE_OF(trial, "normal", "high", "bought")
                              : ONE_OF(trial, "dept", "red", "green", "blue");
    const char *limit = of_qos ? qos_limits[below(trial, ARRAY_LEN(qos_limits))]
                               : account_limits[below(trial, ARRAY_LEN(account_limits))];
    int scale = strstr(limit, "Mins") || strstr(limit, "Wall") ? 8 : 1;
    int value = one_in(trial, 3) ? -1 : (int)(1 + below(trial, 3)) * scale;
    manage(trial->world, ROOT,
           TEXT(trial, "modify %s %s set %s=%d", of_qos ? "qos" : "account", name, limit, value));
}

static void change_roster(struct trial *trial)
{
    const char *account = some_account(trial), *qos = ONE_OF(trial, "high", "low", "bought");
    const char *const commands[] = {
        TEXT(trial, "modify account %s set Parent=%s", account, ONE_OF(trial, "root", "dept")),
        TEXT(trial, "modify account %s set Fairshare=%s", account, ONE_OF(trial, "9", "parent")),
        TEXT(trial, "modify account %s set RawUsage=0", account),
        TEXT(trial, "add user 1001 Account=%s Partition=owned MaxJobs=1", account),
        TEXT(trial, "delete user 1001 where Account=%s Partition=owned", account),
        TEXT(trial, "delete account %s", account),
        TEXT(trial, "delete qos %s", qos),
        TEXT(trial, "modify qos %s set Preempt=%s", qos, some_qos(trial)),
        TEXT(trial, "modify qos %s set GraceTime=%u", some_qos(trial), below(trial, 2) * 60),
        TEXT(trial, "modify qos %s set UsageFactor=%u", qos, below(trial, 3)),
        TEXT(trial, "modify qos %s set NodeWeights=n1:%u", qos, below(trial, 3)),
        TEXT(trial, "modify qos %s set Flags=%s", qos,
             ONE_OF(trial, "NoReserve", "OverPartQOS", "PartitionMaxNodes", "DenyOnLimit")),
        roster[below(trial, ARRAY_LEN(roster))],
    };
    manage(trial->world, ROOT, commands[below(trial, ARRAY_LEN(commands))]);
}

/* ---- Jobs, reservations and settings ---- */

static uid_t dress(struct trial *trial, JobSpec *spec)
{
    struct arena *arena = &trial->world->arena;
    Part *part = spec->parts[0];
    spec->account = some_account(trial);
    spec->qos = some_qos(trial);
    spec->nice = (int32_t)below(trial, 3) * 100;
    spec->time_min = one_in(trial, 6) ? MINUTE : 0;
    part->partitions = some_partitions(trial);
    part->licenses = one_in(trial, 6) ? "tool" : "";
    part->reservation = one_in(trial, 8) ? "kept" : "";
    part->sharing = one_in(trial, 8) ? PART__SHARING__EXCLUSIVE_USER : 0;
    if (!one_in(trial, 4)) {
        DeviceAsk *gpus = MESSAGE_NEW(arena, device_ask);
        gpus->kind = "gpu";
        gpus->type = part->min_nodes == 1 && one_in(trial, 4) ? "a100" : "";
        gpus->milli = one_in(trial, 3) ? 2000 : 1000;
        MESSAGE_APPEND(arena, part, devices, gpus);
    }
    if (one_in(trial, 4)) {
        spec->warning = MESSAGE_NEW(arena, time_warning);
        spec->warning->signal = SIGUSR2;
        spec->warning->script_only = one_in(trial, 2);
    }
    return one_in(trial, 2) ? ALICE : BOB;
}

static void move_job(struct trial *trial)
{
    const char *const changes[][2] = {
        {"Account", some_account(trial)},
        {"QOS", some_qos(trial)},
        {"Partition", some_partitions(trial)},
        {"Priority", "9000"},
        {"TimeLimit", "2-0"},
    };
    const char *const *change = changes[below(trial, ARRAY_LEN(changes))];
    update(trial->world, ROOT, some_job(trial), change[0], change[1]);
}

static void change_reservation(struct trial *trial, ChangeReservation__Verb verb)
{
    struct arena *arena = &trial->world->arena;
    const char *const settings[][2] = {
        {"StartTime", ONE_OF(trial, "now", "now+3minutes")},
        {"Duration", ONE_OF(trial, "4", "60")},
        {"Nodes", ONE_OF(trial, "n1", "n2")},
        {"Users", "1001"},
        {"Flags", "IGNORE_JOBS"},
    };
    Request request = REQUEST__INIT;
    request.body_case = REQUEST__BODY_CHANGE_RESERVATION;
    ChangeReservation *change = request.change_reservation = MESSAGE_NEW(arena, change_reservation);
    change->verb = verb;
    change->name = "kept";
    for (size_t i = 0; i < ARRAY_LEN(settings); i++) {
        Assignment *assignment = MESSAGE_NEW(arena, assignment);
        assignment->key = settings[i][0];
        assignment->value = settings[i][1];
        MESSAGE_APPEND(arena, change, assignments, assignment);
    }
    ask(trial->world, ROOT, &request);
}

static void reserve(struct trial *trial)
{
    change_reservation(trial, below(trial, 3));
}

static void change_site(struct trial *trial)
{
    site = below(trial, UINT32_MAX);
    world_reconfigure(trial->world);
}

/* ---- What must hold ---- */

static const Holders *list_holders(struct world *world)
{
    Request request = REQUEST__INIT;
    request.body_case = REQUEST__BODY_READ_STATISTICS;
    request.read_statistics = MESSAGE_NEW(&world->arena, read_statistics);
    request.read_statistics->holders = true;
    return ask(world, ROOT, &request)->holders;
}

/* The counts that follow from the jobs alone. */
static const char *counts(struct world *world)
{
    const Holders *all = list_holders(world);
    string_vec lines = {0};
    for (size_t i = 0; i < all->n_holders; i++) {
        const Holder *h = all->holders[i];
        for (size_t j = 0; j < h->n_use; j++) {
            const Limit *use = h->use[j];
            if (use->kind == LIMIT__KIND__GRP_TRES || use->kind == LIMIT__KIND__GRP_JOBS ||
                use->kind == LIMIT__KIND__GRP_SUBMIT_JOBS)
                vec_push(&lines,
                         arena_printf(&world->arena, "%s/%s/%s/%s %d %s=%ju", h->qos, h->account,
                                      h->user, h->partition, use->kind, use->tres, use->value));
        }
    }
    vec_sort(&lines, text_compare);
    struct buf text = {0};
    text_join(&text, lines.at, lines.count, "\n");
    vec_free(&lines);
    return arena_take(&world->arena, &text);
}

static size_t count_active(struct world *world)
{
    const Reply *all = list_all(world);
    size_t active = 0;
    for (size_t i = 0; i < all->n_jobs; i++)
        active += all->jobs[i]->pledge || (all->jobs[i]->n_grants && !all->jobs[i]->end_time);
    return active;
}

/* A new scheduler has no counts to get wrong, and remembers no failure. */
static void start_afresh(struct trial *trial)
{
    struct world *world = trial->world;
    const char *jobs = picture(world), *before = counts(world);
    size_t active = count_active(world);
    world_reconfigure(world);
    if (!active)
        expect_same(trial, jobs);
    if (text_equal(jobs, picture(world))) {
        if (!text_equal(before, counts(world)))
            fprintf(stderr, "%s\nbefore:\n%s\nafter:\n%s\n", jobs, before, counts(world));
        expect(trial, text_equal(before, counts(world)));
    }
}

static bool lies_in(const Holders *all, const char *account, const char *above)
{
    for (size_t i = 0; !text_equal(account, above) && i < all->n_holders; i++)
        if (*all->holders[i]->parent && text_equal(all->holders[i]->account, account))
            return lies_in(all, all->holders[i]->parent, above);
    return text_equal(account, above);
}

static uint64_t gpu_limit(const Holder *holder)
{
    for (size_t i = 0; *holder->parent && i < holder->n_limits; i++)
        if (holder->limits[i]->kind == LIMIT__KIND__GRP_TRES &&
            text_equal(holder->limits[i]->tres, "gres/gpu"))
            return holder->limits[i]->value / 1000;
    return UINT64_MAX;
}

static uint64_t gpus_held(const Reply *jobs, const Holders *all, const char *account)
{
    uint64_t held = 0;
    for (size_t i = 0; i < jobs->n_jobs; i++) {
        const JobRecord *record = jobs->jobs[i];
        for (size_t g = 0; !record->end_time && g < record->n_grants; g++)
            held += lies_in(all, record->account, account) ? record->grants[g]->n_devices : 0;
    }
    return held;
}

/* An account may be over a limit that was lowered, but not by a job that has just started. */
static void check(struct trial *trial)
{
    const Reply *jobs = list_all(trial->world);
    for (size_t i = 0; i < jobs->n_jobs; i++) {
        const JobRecord *record = jobs->jobs[i];
        if (record->end_time || !record->n_grants || !record->grants[0]->n_devices)
            continue;
        const char *attempt = TEXT(trial, "checked %u.%u", record->id, record->attempt);
        if (map_get_text(&trial->started, attempt))
            continue;
        map_put_text(&trial->started, attempt, trial);
        const Holders *all = list_holders(trial->world);
        for (size_t h = 0; h < all->n_holders; h++)
            if (lies_in(all, record->account, all->holders[h]->account))
                expect(trial, gpus_held(jobs, all, all->holders[h]->account) <=
                                  gpu_limit(all->holders[h]));
    }
}

static uint64_t count_ended(const struct world *world, JobState state)
{
    uint64_t count = 0;
    vec_each (batch, &world->stored)
        for (size_t i = 0; i < (*batch)->n_jobs; i++)
            count += (*batch)->jobs[i]->end_time && (*batch)->jobs[i]->state == state;
    return count;
}

/* Preemption dies down, unless new jobs come or running ones end. */
static void leave_alone(struct trial *trial)
{
    struct world *world = trial->world;
    uint64_t preempted = 0, expired = 0;
    for (int round = 0; round < 60; round++) {
        if (round == 45) {
            preempted = count_ended(world, JOB_STATE__PREEMPTED);
            expired = count_ended(world, JOB_STATE__TIMEOUT);
        }
        obey_all(trial);
        world_pass(world, MINUTE);
    }
    expect(trial, count_ended(world, JOB_STATE__PREEMPTED) - preempted < 4 ||
                      count_ended(world, JOB_STATE__TIMEOUT) > expired);
}

static void relent(struct trial *trial)
{
    struct world *world = trial->world;
    leave_alone(trial);
    manage(world, ROOT, "modify qos low,bought set Preempt=");
    enrol(trial);
    manage(world, ROOT, "modify user 1001 set MaxJobs=-1");
    for (size_t i = 0; i < ARRAY_LEN(account_limits); i++)
        manage(world, ROOT,
               TEXT(trial, "modify account dept,red,green,blue set %s=-1", account_limits[i]));
    for (size_t i = 0; i < ARRAY_LEN(qos_limits); i++)
        manage(world, ROOT, TEXT(trial, "modify qos normal,high,bought set %s=-1", qos_limits[i]));
    change_reservation(trial, CHANGE_RESERVATION__VERB__DELETE);
    const Reply *all = list_all(world);
    for (size_t i = 0; i < all->n_jobs; i++) {
        const JobRecord *record = all->jobs[i];
        const JobSpec *spec =
            MESSAGE_UNPACK(&world->arena, job_spec, record->spec.data, record->spec.len);
        if (!record->end_time && *spec->parts[0]->reservation)
            act(world, ROOT, ACT__VERB__CANCEL, TEXT(trial, "%u", record->id));
    }
}

TEST(a_shared_site_keeps_its_counts_and_runs_every_job)
{
    static const struct event events[] = {
        {submit_some, 14}, {change_limit, 8}, {change_roster, 4}, {move_job, 3},
        {reserve, 2},      {obey_all, 4},     {change_site, 1},   {start_afresh, 3},
    };
    run_trials(&(struct theme){.seeds = SOME_SEEDS(40),
                               .turns = 200,
                               .events = events,
                               .event_count = ARRAY_LEN(events),
                               .begin = begin,
                               .dress = dress,
                               .check = check,
                               .relent = relent});
}
