#include "trial.h"

#include <stdio.h>

#include "base/text.h"

enum {
    NODE_CPUS = 4
};

uint32_t below(struct trial *trial, size_t limit)
{
    trial->random = trial->random * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)((trial->random >> 33) % MAX(limit, (size_t)1));
}

bool one_in(struct trial *trial, size_t count)
{
    return below(trial, count) == 0;
}

const Reply *list_all(struct world *world)
{
    ListJobs list = LIST_JOBS__INIT;
    list.details = list.steps = true;
    Request request = REQUEST__INIT;
    request.body_case = REQUEST__BODY_LIST_JOBS;
    request.list_jobs = &list;
    return ask(world, ALICE, &request);
}

/* ---- Agents ---- */

static struct held *find_held(struct agent *agent, const StepKey *key)
{
    vec_each (held, &agent->steps)
        if (held->key.job == key->job && held->key.attempt == key->attempt &&
            held->key.step == key->step)
            return held;
    return NULL;
}

static bool share_a_cpu(const char *left, const char *right)
{
    struct bitset a = {0}, b = {0};
    bitset_parse(&a, left, NODE_CPUS);
    bitset_parse(&b, right, NODE_CPUS);
    bool shared = false;
    bitset_each (cpu, &a)
        shared |= bitset_has(&b, cpu);
    bitset_free(&a);
    bitset_free(&b);
    return shared;
}

static void launch(struct trial *trial, int node, const Launch *order)
{
    struct agent *agent = &trial->agents[node];
    const StepKey *key = order->key;
    const char *attempt = TEXT(trial, "%u.%u", key->job, key->attempt);
    const char *nodelist = order->job->parts[0]->nodelist;
    const char *earlier = map_get_text(&trial->nodelists, attempt);
    expect(trial, !earlier || text_equal(earlier, nodelist));
    map_put_text(&trial->nodelists, attempt, (void *)nodelist);
    if (find_held(agent, key))
        return;

    const char *name = TEXT(trial, "%d %s.%u", node, attempt, key->step);
    expect(trial, !map_get_text(&trial->started, name));
    map_put_text(&trial->started, name, trial);
    vec_each (other, &agent->steps)
        if (!other->ended && (other->key.job != key->job || other->key.attempt != key->attempt))
            expect(trial, !share_a_cpu(other->cpu_ids, order->job_grant->cpu_ids));
    vec_push(&agent->steps, (struct held){.key = *key, .cpu_ids = order->job_grant->cpu_ids});
}

static void obey(struct trial *trial, int node, const Order *order)
{
    struct agent *agent = &trial->agents[node];
    struct held *held;
    if (order->body_case == ORDER__BODY_LAUNCH) {
        launch(trial, node, order->launch);
    } else if (order->body_case == ORDER__BODY_TERMINATE) {
        if ((held = find_held(agent, order->terminate->key)))
            held->doomed = true;
        else
            vec_push(&agent->steps, (struct held){.key = *order->terminate->key,
                                                  .cause = STEP_RESULT__CAUSE__TERMINATED,
                                                  .ended = true});
    } else if (order->body_case == ORDER__BODY_FORGET) {
        if ((held = find_held(agent, order->forget)) && held->ended)
            vec_remove(&agent->steps, (size_t)(held - agent->steps.at));
    }
}

static uint32_t exit_code_of(const struct held *held)
{
    return held->key.job % 5 == 0;
}

static void exchange(struct trial *trial, int node)
{
    struct world *world = trial->world;
    if (!world->links[node])
        return;
    vec_each (order, &world->orders[node])
        obey(trial, node, *order);
    world->orders[node].count = 0;
    vec_each (held, &trial->agents[node].steps) {
        if (held->ended && !held->reported)
            report_end(world, node, held->key, held->cause, exit_code_of(held));
        held->reported = held->ended;
    }
}

static void dial(struct trial *trial, int node)
{
    struct arena *arena = &trial->world->arena;
    Hello *hello = new_hello(trial->world);
    hello->boot_id = TEXT(trial, "boot %u", trial->agents[node].boots);
    vec_each (held, &trial->agents[node].steps) {
        StepResult *result = MESSAGE_NEW(arena, step_result);
        result->key = &held->key;
        result->cause = held->cause;
        result->exit_code = exit_code_of(held);
        held->reported = held->ended;
        if (held->ended)
            MESSAGE_APPEND(arena, hello, ended, result);
        else
            MESSAGE_APPEND(arena, hello, running, &held->key);
    }
    say_hello(trial->world, node, hello);
}

static void end_held(struct held *held, StepResult__Cause cause)
{
    if (!held->ended)
        held->cause = held->doomed ? STEP_RESULT__CAUSE__TERMINATED : cause;
    held->ended = true;
}

void obey_all(struct trial *trial)
{
    for (int node = 0; node < NODES; node++) {
        if (!trial->world->links[node])
            dial(trial, node);
        exchange(trial, node);
        vec_each (held, &trial->agents[node].steps)
            if (held->doomed)
                end_held(held, STEP_RESULT__CAUSE__TERMINATED);
        exchange(trial, node);
    }
}

/* ---- Events ---- */

static job_id recent_job(struct trial *trial, uint32_t among)
{
    return trial->last_job ? trial->last_job - below(trial, MIN(trial->last_job, among)) : 1;
}

const char *some_job(struct trial *trial)
{
    job_id id = recent_job(trial, 12);
    if (one_in(trial, 4))
        return TEXT(trial, one_in(trial, 2) ? "%u_%u" : "%u_[%u-5]", id, below(trial, 4));
    return TEXT(trial, "%u", id);
}

static const char *some_dependency(struct trial *trial)
{
    static const char *const kinds[] = {"after", "afterok", "afterany", "afternotok", "aftercorr"};
    const char *kind = kinds[below(trial, ARRAY_LEN(kinds))];
    if (one_in(trial, 5))
        return "singleton";
    return TEXT(trial, "%s:%u", kind, recent_job(trial, 4));
}

void submit_some(struct trial *trial)
{
    JobSpec *spec = new_spec(trial->world);
    Part *part = spec->parts[0];
    part->min_nodes = part->max_nodes = 1 + one_in(trial, 3);
    part->tasks = part->min_nodes * (1 + below(trial, 2));
    spec->name = one_in(trial, 2) ? "a" : "b";
    spec->time_limit = one_in(trial, 2) ? 5 * MINUTE : DAY;
    spec->requeue = one_in(trial, 3) ? JOB_SPEC__REQUEUE__NO : JOB_SPEC__REQUEUE__YES;
    spec->no_kill = one_in(trial, 4);
    spec->hold = one_in(trial, 8);
    spec->begin = one_in(trial, 8) ? trial->world->now + MINUTE : 0;
    if (trial->last_job && one_in(trial, 3))
        spec->dependency = some_dependency(trial);
    if (one_in(trial, 3))
        spec->array = one_in(trial, 2) ? "0-5%2" : "0-3";
    else if (one_in(trial, 6))
        spec->form = JOB_SPEC__FORM__ONE_STEP;
    else if (one_in(trial, 6))
        MESSAGE_APPEND(&trial->world->arena, spec, parts, new_spec(trial->world)->parts[0]);
    uid_t user = trial->theme->dress ? trial->theme->dress(trial, spec) : ALICE;
    const Reply *reply = ask(trial->world, user, submission(trial->world, spec));
    if (reply->submitted)
        trial->last_job = reply->submitted->id;
}

static void act_on_some(struct trial *trial)
{
    static const Act__Verb verbs[] = {ACT__VERB__CANCEL,  ACT__VERB__HOLD,
                                      ACT__VERB__RELEASE, ACT__VERB__RELEASE,
                                      ACT__VERB__REQUEUE, ACT__VERB__REQUEUE_HELD};
    Act__Verb verb = verbs[below(trial, ARRAY_LEN(verbs))];
    act(trial->world, ROOT, verb, some_job(trial));
}

static void update_some(struct trial *trial)
{
    const char *const changes[][2] = {
        {"TimeLimit", "2"}, {"ArrayTaskThrottle", "1"},
        {"Name", "a"},      {"Dependency", some_dependency(trial)},
        {"Dependency", ""}, {"Account", "other"},
    };
    const char *const *change = changes[below(trial, ARRAY_LEN(changes))];
    update(trial->world, ROOT, some_job(trial), change[0], change[1]);
}

static const JobRecord *some_running_job(struct trial *trial)
{
    const Reply *all = list_all(trial->world);
    for (size_t i = 0, first = below(trial, all->n_jobs + 1); i < all->n_jobs; i++)
        if (all->jobs[(first + i) % all->n_jobs]->state == JOB_STATE__RUNNING)
            return all->jobs[(first + i) % all->n_jobs];
    return NULL;
}

static void start_step(struct trial *trial)
{
    struct arena *arena = &trial->world->arena;
    const JobRecord *running = some_running_job(trial);
    if (!running)
        return;
    Request request = REQUEST__INIT;
    request.body_case = REQUEST__BODY_START_STEP;
    StartStep *start = request.start_step = MESSAGE_NEW(arena, start_step);
    start->job = running->id;
    start->payload = MESSAGE_NEW(arena, payload);
    start->spec = MESSAGE_NEW(arena, step_spec);
    start->spec->process = MESSAGE_NEW(arena, process);
    start->spec->part = MESSAGE_NEW(arena, part);
    start->spec->part->tasks = below(trial, 2);
    start->spec->overlap = one_in(trial, 3);
    vec_push(&trial->waiting, send_request(trial->world, ALICE, &request));
}

static void await_some(struct trial *trial)
{
    const JobRecord *running = some_running_job(trial);
    StepKey key = running && one_in(trial, 2) ? step_key(running->id, running->attempt, 0)
                                              : step_key(trial->last_job, 0, 0);
    Await await = AWAIT__INIT;
    await.until = (Await__Until)below(trial, 3);
    await.key = &key;
    await.attend = one_in(trial, 2);
    Request request = REQUEST__INIT;
    request.body_case = REQUEST__BODY_AWAIT;
    request.await = &await;
    vec_push(&trial->waiting, send_request(trial->world, ALICE, &request));
}

static void lose_client(struct trial *trial)
{
    if (trial->waiting.count)
        core_client_left(trial->world->core, vec_pop(&trial->waiting), one_in(trial, 2));
    world_pass(trial->world, 0);
}

static void end_some(struct trial *trial)
{
    StepResult__Cause cause = one_in(trial, 8) ? below(trial, 7) : STEP_RESULT__CAUSE__EXITED;
    struct agent *agent = &trial->agents[below(trial, NODES)];
    vec_each (held, &agent->steps)
        if (held->doomed || one_in(trial, 3))
            end_held(held, cause);
}

static void set_node(struct world *world, const char *nodes, const char *state)
{
    Assignment assignments[] = {ASSIGNMENT__INIT, ASSIGNMENT__INIT};
    assignments[0].key = "State";
    assignments[1].key = "Reason";
    assignments[0].value = assignments[1].value = state;
    UpdateNodes change = UPDATE_NODES__INIT;
    change.nodes = nodes;
    change.assignments = (Assignment *[]){&assignments[0], &assignments[1]};
    change.n_assignments = ARRAY_LEN(assignments);
    Request request = REQUEST__INIT;
    request.body_case = REQUEST__BODY_UPDATE_NODES;
    request.update_nodes = &change;
    assert_null(ask(world, ROOT, &request)->error);
}

static void trouble_node(struct trial *trial)
{
    int node = (int)below(trial, NODES);
    if (one_in(trial, 4)) {
        set_node(trial->world, node ? "n2" : "n1", one_in(trial, 2) ? "DOWN" : "DRAIN");
        return;
    }
    cut_link(trial->world, node);
    if (one_in(trial, 3)) {
        trial->agents[node].boots++;
        trial->agents[node].steps.count = 0;
    }
}

static void mend_nodes(struct trial *trial)
{
    for (int node = 0; node < NODES; node++)
        if (!trial->world->links[node] || one_in(trial, 4))
            dial(trial, node);
    if (one_in(trial, 2))
        set_node(trial->world, "n[1-2]", "RESUME");
}

static void pass_time(struct trial *trial)
{
    world_pass(trial->world, one_in(trial, 3) ? 310 : 40);
}

const char *picture(struct world *world)
{
    const Reply *all = list_all(world);
    struct buf text = {0};
    for (size_t i = 0; i < all->n_jobs; i++) {
        const JobRecord *j = all->jobs[i];
        buf_printf(&text, "%u.%u %s %s state %d%d%d hold %d%d array %u_%u[%s]%%%u after '%s' ",
                   j->id, j->attempt, j->name, j->account, j->state, j->completing,
                   j->requeue_follows, j->hold, j->hold_on_requeue, j->array_id, j->array_task,
                   j->array_tasks, j->end_time ? 0 : j->array_throttle, j->dependency);
        buf_printf(&text, "times %ld %ld %ld exit %u script %d%d steps %u", j->eligible_time,
                   j->end_time, j->time_limit, j->exit_code, j->script_running, j->script_state,
                   j->next_step);
        buf_printf(&text, " preempted %u %ld pledged %d", j->preempted_by, j->preempt_deadline,
                   j->pledge != NULL);
        for (size_t g = 0; g < j->n_grants; g++)
            buf_printf(&text, " %s:%s", j->grants[g]->node, j->grants[g]->cpu_ids);
        buf_putc(&text, '\n');
    }
    for (size_t i = 0; i < all->n_steps; i++)
        buf_printf(&text, "step %u.%u %d %s\n", all->steps[i]->key->job, all->steps[i]->key->step,
                   all->steps[i]->state, all->steps[i]->nodelist);
    return arena_take(&world->arena, &text);
}

void expect_same(struct trial *trial, const char *before)
{
    const char *after = picture(trial->world);
    if (!text_equal(before, after))
        fprintf(stderr, "before:\n%safter:\n%s", before, after);
    expect(trial, text_equal(before, after));
}

static void restart(struct trial *trial)
{
    const char *before = picture(trial->world);
    world_restart(trial->world);
    trial->waiting.count = 0;
    expect_same(trial, before);
}

static void restart_without_a_node(struct trial *trial)
{
    trial->world->lacks_n2 = true;
    world_restart(trial->world);
    trial->world->lacks_n2 = false;
    trial->waiting.count = 0;
    world_reconfigure(trial->world);
    restart(trial);
}

static void reconfigure(struct trial *trial)
{
    trial->world->min_job_age = one_in(trial, 2) ? 30 : 600;
    world_reconfigure(trial->world);
}

static const struct event events[] = {
    {submit_some, 8},
    {act_on_some, 6},
    {update_some, 3},
    {start_step, 6},
    {await_some, 2},
    {lose_client, 1},
    {end_some, 10},
    {trouble_node, 2},
    {mend_nodes, 8},
    {pass_time, 3},
    {restart, 2},
    {reconfigure, 1},
    {restart_without_a_node, 1},
};

static const struct event *event_at(const struct theme *theme, size_t index)
{
    return index < ARRAY_LEN(events) ? &events[index] : &theme->events[index - ARRAY_LEN(events)];
}

static void take_turn(struct trial *trial)
{
    const struct theme *theme = trial->theme;
    size_t total = 0, index = 0;
    for (size_t i = 0; i < ARRAY_LEN(events) + theme->event_count; i++)
        total += event_at(theme, i)->weight;
    for (uint32_t roll = below(trial, total); roll >= event_at(theme, index)->weight; index++)
        roll -= event_at(theme, index)->weight;
    event_at(theme, index)->happen(trial);
    for (int node = 0; node < NODES; node++)
        if (!one_in(trial, 3))
            exchange(trial, node);
    if (theme->check)
        theme->check(trial);
}

/* ---- The end ---- */

static bool waits_on_purpose(const JobRecord *record)
{
    return record->reason == REASON__DEPENDENCY_NEVER || record->reason == REASON__DEPENDENCY;
}

/* Returns whether any job is left. Those that wait for each other are cancelled, oldest first. */
static bool help_along(struct trial *trial)
{
    struct world *world = trial->world;
    const Reply *all = list_all(world);
    const JobRecord *blocked = NULL;
    bool moving = false;
    for (size_t i = 0; i < all->n_jobs; i++) {
        const JobRecord *record = all->jobs[i];
        if (record->end_time)
            continue;
        if (record->hold)
            act(world, ROOT, ACT__VERB__RELEASE, TEXT(trial, "%u", record->id));
        if (!waits_on_purpose(record))
            moving = true;
        else if (!blocked || record->reason == REASON__DEPENDENCY_NEVER)
            blocked = record;
    }
    if (blocked && !moving) {
        /* A restart judges every dependency afresh, and so would show one that was overlooked. */
        restart(trial);
        act(world, ROOT, ACT__VERB__CANCEL, TEXT(trial, "%u", blocked->id));
    }
    return moving || blocked;
}

static void drain_queue(struct trial *trial)
{
    struct world *world = trial->world;
    for (int round = 0; help_along(trial); round++) {
        if (round == 500)
            fputs(picture(world), stderr);
        expect(trial, round < 500);
        for (int node = 0; node < NODES; node++) {
            if (!world->links[node])
                dial(trial, node);
            exchange(trial, node);
            vec_each (held, &trial->agents[node].steps)
                end_held(held, STEP_RESULT__CAUSE__EXITED);
            exchange(trial, node);
        }
        set_node(world, "n[1-2]", "RESUME");
        world_pass(world, round < 50 ? MINUTE : DAY);
    }
}

static void expect_nothing_left(struct trial *trial)
{
    struct world *world = trial->world;
    vec_each (client, &trial->waiting)
        expect(trial, reply_to(world, *client) && !reply_to(world, *client)->provisional);
    world_pass(world, DAY);
    expect(trial, list_all(world)->n_jobs == 0);
    restart(trial);

    struct bitset payloads = {0};
    vec_each (batch, &world->stored) {
        for (size_t i = 0; i < (*batch)->n_payloads; i++)
            bitset_add(&payloads, (*batch)->payloads[i]->id);
        for (size_t i = 0; i < (*batch)->n_released_payloads; i++) {
            expect(trial, bitset_has(&payloads, (*batch)->released_payloads[i]));
            bitset_remove(&payloads, (*batch)->released_payloads[i]);
        }
    }
    expect(trial, bitset_count(&payloads) == 0);
    bitset_free(&payloads);
}

static void run_trial(const struct theme *theme, unsigned seed)
{
    struct trial trial = {theme, world_create(), .seed = seed, .random = seed};
    if (theme->begin)
        theme->begin(&trial);
    for (int node = 0; node < NODES; node++)
        dial(&trial, node);
    submit_some(&trial);
    for (unsigned i = 0; i < theme->turns; i++)
        take_turn(&trial);
    if (theme->relent)
        theme->relent(&trial);
    drain_queue(&trial);
    expect_nothing_left(&trial);

    for (int node = 0; node < NODES; node++)
        vec_free(&trial.agents[node].steps);
    vec_free(&trial.waiting);
    map_free(&trial.started);
    map_free(&trial.nodelists);
    world_destroy(trial.world);
}

void run_trials(const struct theme *theme)
{
    unsigned last = unit_number("BERTH_SEED", unit_number("BERTH_SEEDS", theme->seeds));
    for (unsigned seed = unit_number("BERTH_SEED", 1); seed <= last; seed++)
        run_trial(theme, seed);
}
