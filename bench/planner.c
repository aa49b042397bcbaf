/* The scheduler's speed, measured through the real core in virtual time, in CPU seconds.
 *
 * usage: planner                                  every case, as JSON
 *        planner steady NODES WAITING [STARTS]    one case
 *        planner teams NODES WAITING [STARTS]     the same, with fair share and limits
 *        planner rules NODES WAITING [STARTS]     the same as steady, with racks and rules
 *        planner estimates NODES WAITING
 *        planner why NODES WAITING                `berth why`, on the jobs of the rules case
 *
 * docs/reference/scheduler.md describes the workload. */
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/heap.h"
#include "base/sizes.h"
#include "base/text.h"
#include "core/core.h"
#include "options/roster_command.h"

enum {
    GPUS = 8,
    CPUS = 96,
    MEMORY_MIB = 1024 * 1024,
    SHAPES = 500,
    USERS = 1000,
    DIVISIONS = 20,
    ACCOUNTS = 1000,
    TEAM_USERS = 10000,
    RACK_NODES = 16,
    ZONE_NODES = 1024,
    TIMED_STARTS = 200000,
    QUESTIONS = 200,
    EPOCH = 1800000000,
    SLICE_US = 1000,
};

struct shape {
    Part part;
    DeviceAsk gpus, *asks[1];
    Rule rule, *rules[1];
};

struct running {
    struct heap_node by_end;
    job_id id;
    seconds end;
    const char *host;
    uint64_t gpu_milli;
};

struct bench {
    struct core *core;
    uint64_t random;
    seconds now;
    size_t nodes;
    struct shape shapes[SHAPES];
    uint32_t user_count;
    char users[TEAM_USERS][12];
    struct heap running;
    uint64_t gpu_milli, started, multi_node, shares, waiting;
    double gpu_milli_seconds, submitting_seconds;
};

static double cpu_seconds(void)
{
    struct timespec time;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static uint32_t random_below(struct bench *bench, uint32_t bound)
{
    bench->random = bench->random * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(bench->random >> 33) % bound;
}

#define ONE_OF(bench, ...)                                                                         \
    ((uint32_t[]){__VA_ARGS__})[random_below(bench, ARRAY_LEN(((uint32_t[]){__VA_ARGS__})))]

/* ---- The workload ---- */

/* Each has its own amount of memory, so no two are equal. */
static void draw_shape(struct bench *bench, uint32_t index, bool multi_node, bool share)
{
    struct shape *shape = &bench->shapes[index];
    uint32_t gpu_milli = multi_node ? MILLI * ONE_OF(bench, 1, 2, 4, 4, 8, 8)
                         : share    ? ONE_OF(bench, 100, 200, 250, 300, 500, 500, 700)
                                    : MILLI * ONE_OF(bench, 1, 1, 1, 1, 1, 2, 2, 4, 8);
    uint32_t nodes = multi_node ? ONE_OF(bench, 2, 2, 2, 2, 3, 4, 4, 4, 8, 8, 16, 32) : 1;
    device_ask__init(&shape->gpus);
    shape->gpus.kind = "gpu";
    shape->gpus.milli = gpu_milli;
    shape->asks[0] = &shape->gpus;

    Part *part = &shape->part;
    part__init(part);
    part->devices = shape->asks;
    part->n_devices = 1;
    part->min_nodes = part->max_nodes = nodes;
    uint32_t most_cpus = gpu_milli < 4 * MILLI ? 14 : CPUS / GPUS;
    uint32_t cpus_per_gpu = 2 + random_below(bench, most_cpus - 1);
    part->cpu_milli_per_task = DIV_CEIL(cpus_per_gpu * gpu_milli, MILLI) * MILLI;
    part->memory_per = PART__MEMORY_PER__NODE;
    part->memory_mib = (uint64_t)gpu_milli * (16 + random_below(bench, 110)) + index;

    /* Some leave it to the scheduler how their tasks lie on nodes. */
    if (multi_node && index % 4 == 0) {
        part->min_nodes = part->max_nodes = 0;
        part->tasks = MAX(nodes * gpu_milli / MILLI, GPUS + 1);
        part->cpu_milli_per_task = (uint64_t)cpus_per_gpu * MILLI;
        shape->gpus.per = DEVICE_ASK__PER__TASK;
        shape->gpus.milli = MILLI;
    }
}

/* No job is kept to a rack that is too small for it. */
static void give_rule(struct bench *bench, uint32_t index)
{
    static const struct {
        Rule__Kind kind;
        bool soft;
        const char *level;
        seconds wait;
    } rules[] = {
        {RULE__KIND__WITHIN, false, "rack", 0}, {RULE__KIND__WITHIN, true, "rack", 10 * MINUTE},
        {RULE__KIND__WITHIN, false, "zone", 0}, {RULE__KIND__ACROSS, false, "zone", 0},
        {RULE__KIND__WITHIN, true, "rack", 0},  {RULE__KIND__ACROSS, true, "rack", 0},
        {RULE__KIND__WITHIN, false, "rack", 0},
    };
    struct shape *shape = &bench->shapes[index];
    Part *part = &shape->part;
    size_t row = index % ARRAY_LEN(rules);
    bool is_large = MAX(part->min_nodes, part->tasks / GPUS) > RACK_NODES;
    rule__init(&shape->rule);
    shape->rule.kind = rules[row].kind;
    shape->rule.soft = rules[row].soft;
    shape->rule.level = is_large ? "zone" : rules[row].level;
    shape->rule.wait = rules[row].wait;
    shape->rules[0] = &shape->rule;
    part->rules = shape->rules;
    part->n_rules = 1;
}

enum feature {
    WITH_ESTIMATES = 1 << 0,
    WITH_TEAMS = 1 << 1,
    WITH_RULES = 1 << 2,
};

static void use_multifactor(struct cluster *cluster)
{
    struct priority_settings *priority = &cluster->settings.priority;
    priority->is_multifactor = true;
    priority->weights[FACTOR_FAIR_SHARE] = 100000;
    priority->weights[FACTOR_AGE] = 10000;
    priority->weights[FACTOR_JOB_SIZE] = 1000;
    cluster->default_partition->billing_weights = "CPU=1,GRES/gpu=12";
}

static void add_racks(struct cluster *cluster)
{
    vec_push(&cluster->settings.topology_levels, "zone");
    vec_push(&cluster->settings.topology_levels, "rack");
    vec_each (node, &cluster->nodes) {
        const char *zone = arena_printf(&cluster->arena, "z%u", (*node)->index / ZONE_NODES);
        const char *rack = arena_printf(&cluster->arena, "r%u", (*node)->index / RACK_NODES);
        vec_push(&(*node)->labels, (struct label){.key = "zone", .value = zone});
        vec_push(&(*node)->labels, (struct label){.key = "rack", .value = rack});
    }
    topology_survey(cluster);
}

static struct cluster *make_cluster(size_t nodes, unsigned features)
{
    struct cluster *cluster = cluster_create();
    cluster->settings.node_timeout = 0;
    cluster->settings.without_estimates = !(features & WITH_ESTIMATES);
    struct partition *partition = cluster->default_partition =
        cluster_add_partition(cluster, "gpu");
    for (size_t i = 0; i < nodes; i++) {
        struct node *node = cluster_add_node(cluster, arena_printf(&cluster->arena, "n%06zu", i));
        node->sockets = 2;
        node->cores_per_socket = CPUS / 2;
        node->cpus = CPUS;
        node->memory_mib = MEMORY_MIB;
        for (int gpu = 0; gpu < GPUS; gpu++)
            cluster_add_device(cluster, node, "gpu", "h100");
        bitset_add(&partition->nodes, i);
    }
    if (features & WITH_TEAMS)
        use_multifactor(cluster);
    if (features & WITH_RULES)
        add_racks(cluster);
    return cluster;
}

/* ---- Playing the clients and the agents ---- */

static struct running *running_of(const struct heap_node *node)
{
    return CONTAINER_OF(node, struct running, by_end);
}

static int64_t end_time(const struct heap_node *node)
{
    return running_of(node)->end;
}

/* A job runs for anything up to its time limit. */
static void note_start(struct bench *bench, const JobRecord *job)
{
    struct running *running = NEW(struct running);
    *running = (struct running){
        .id = job->id,
        .end = bench->now + 1 + random_below(bench, (uint32_t)job->time_limit),
        .host = cluster_find_node(core_cluster(bench->core), job->grants[0]->node)->name,
        .gpu_milli = job->parts[0]->devices[0]->milli,
    };
    heap_place(&bench->running, &running->by_end);
    bench->gpu_milli += running->gpu_milli;
    bench->multi_node += job->n_grants > 1;
    bench->shares += running->gpu_milli < MILLI;
    bench->started++;
    bench->waiting--;
}

static void collect(struct bench *bench)
{
    struct outbox *outbox = core_collect(bench->core);
    for (size_t i = 0; outbox && outbox->batch && i < outbox->batch->n_jobs; i++)
        if (outbox->batch->jobs[i]->state == JOB_STATE__RUNNING)
            note_start(bench, outbox->batch->jobs[i]);
    outbox_destroy(outbox);
}

static void work(struct bench *bench)
{
    for (bool more = true; more; collect(bench))
        more = core_work(bench->core, SLICE_US);
}

static void ask(struct bench *bench, uint32_t user, const Request *request)
{
    Caller caller = CALLER__INIT;
    caller.uid = caller.gid = 1000 + user;
    caller.user = bench->users[user];
    core_request(bench->core, &(struct origin){bench->nodes + 1, &caller, NULL}, request);
}

static void submit(struct bench *bench)
{
    static uint8_t script[] = "#!/bin/sh\n";
    Part *parts[] = {&bench->shapes[random_below(bench, SHAPES)].part};
    Process process = PROCESS__INIT;
    process.work_dir = "/home";
    JobSpec spec = JOB_SPEC__INIT;
    spec.name = "train";
    spec.parts = parts;
    spec.n_parts = 1;
    spec.process = &process;
    spec.time_limit = (seconds)MINUTE * ONE_OF(bench, 10, 30, 60, 60, 120, 240, 480, 720);
    Payload payload = PAYLOAD__INIT;
    payload.script = (ProtobufCBinaryData){sizeof script - 1, script};
    Submit submission = SUBMIT__INIT;
    submission.spec = &spec;
    submission.payload = &payload;
    Request request = REQUEST__INIT;
    request.body_case = REQUEST__BODY_SUBMIT;
    request.submit = &submission;
    ask(bench, random_below(bench, bench->user_count), &request);
    if (++bench->waiting % 256 == 0)
        collect(bench);
}

static void end_jobs(struct bench *bench)
{
    for (struct heap_node *top;
         (top = heap_top(&bench->running)) && running_of(top)->end <= bench->now;) {
        struct running *running = running_of(top);
        StepKey key = STEP_KEY__INIT;
        key.job = running->id;
        key.step = STEP_SCRIPT;
        StepResult result = STEP_RESULT__INIT;
        result.key = &key;
        result.end_time = bench->now;
        core_step_ended(bench->core, running->host, &result);
        bench->gpu_milli -= running->gpu_milli;
        heap_remove(&bench->running, top);
        free(running);
    }
}

/* Goes on to the next second in which a job ends, and tops the queue up. */
static void advance(struct bench *bench, uint64_t waiting)
{
    struct heap_node *top = heap_top(&bench->running);
    seconds next = top ? running_of(top)->end : bench->now + 1;
    bench->gpu_milli_seconds += (double)bench->gpu_milli * (double)(next - bench->now);
    core_set_time(bench->core, bench->now = next);
    end_jobs(bench);
    collect(bench);
    double cpu_start = cpu_seconds();
    while (bench->waiting < waiting)
        submit(bench);
    collect(bench);
    bench->submitting_seconds += cpu_seconds() - cpu_start;
    work(bench);
}

static void give_up(const char *why)
{
    fprintf(stderr, "planner: %s\n", why);
    exit(1);
}

/* An account may hold four times an even share of the GPUs, or two of the largest jobs. */
static void add_teams(struct bench *bench)
{
    struct arena arena = {0};
    ChangeRoster change = CHANGE_ROSTER__INIT;
    size_t most_gpus = MAX(4 * bench->nodes * GPUS / ACCOUNTS, (size_t)2 * 32 * GPUS);
    struct buf commands = {0};
    for (uint32_t i = 0; i < DIVISIONS; i++)
        buf_printf(&commands, "add account a%u\n", i);
    for (uint32_t i = DIVISIONS; i < ACCOUNTS; i++)
        buf_printf(&commands, "add account a%u Parent=a%u Fairshare=%u GrpTRES=gres/gpu=%zu\n", i,
                   i % DIVISIONS, 1 + i % 7, most_gpus);
    for (uint32_t i = 0; i < TEAM_USERS; i++)
        buf_printf(&commands, "add user u%u Account=a%u MaxJobs=32\n", i,
                   DIVISIONS + i % (ACCOUNTS - DIVISIONS));
    struct error err;
    if (roster_read_file(&change, commands.data, commands.length, "teams", &arena, &err) < 0)
        give_up(err.message);
    buf_free(&commands);

    Request request = REQUEST__INIT;
    request.body_case = REQUEST__BODY_CHANGE_ROSTER;
    request.change_roster = &change;
    Caller root = CALLER__INIT;
    core_request(bench->core, &(struct origin){bench->nodes + 1, &root, NULL}, &request);
    struct outbox *outbox = core_collect(bench->core);
    ProtobufCBinaryData packed = vec_last(&outbox->effects).message;
    const Reply *reply = MESSAGE_UNPACK(&arena, reply, packed.data, packed.len);
    if (reply->error)
        give_up(reply->error->message);
    outbox_destroy(outbox);
    arena_free(&arena);
}

static void open_cluster(struct bench *bench, size_t nodes, unsigned features)
{
    *bench = (struct bench){.now = EPOCH, .nodes = nodes, .running.key = end_time};
    bench->core = core_create(make_cluster(nodes, features), &(struct core_options){0}, EPOCH);
    core_restore_done(bench->core);
    NodeStatus status = NODE_STATUS__INIT;
    Hello hello = HELLO__INIT;
    hello.boot_id = "1";
    hello.status = &status;
    vec_each (node, &core_cluster(bench->core)->nodes)
        core_hello(bench->core, (*node)->index + 1, (*node)->name, "", &hello);
    bench->user_count = features & WITH_TEAMS ? TEAM_USERS : USERS;
    for (uint32_t user = 0; user < bench->user_count; user++)
        snprintf(bench->users[user], sizeof bench->users[user], "u%u", user);
    collect(bench);
    if (features & WITH_TEAMS)
        add_teams(bench);
}

/* ---- The cases ---- */

static void measure_steady_state(const char *name, size_t nodes, uint64_t waiting, uint64_t starts,
                                 unsigned features)
{
    static struct bench bench;
    open_cluster(&bench, nodes, features);
    for (uint32_t i = 0; i < SHAPES; i++)
        draw_shape(&bench, i, i < SHAPES / 10, i >= SHAPES - SHAPES / 5);
    /* Every job of several nodes is among the third that has rules. */
    for (uint32_t i = 0; features & WITH_RULES && i < SHAPES / 3; i++)
        give_rule(&bench, i);

    /* Small jobs go first, so the mix that starts settles only as the queue turns over. */
    while (bench.started < 2 * waiting + 20 * nodes)
        advance(&bench, waiting);
    bench.started = bench.multi_node = bench.shares = 0;
    bench.gpu_milli_seconds = bench.submitting_seconds = 0;
    seconds virtual_start = bench.now;
    double cpu_start = cpu_seconds();
    while (bench.started < starts)
        advance(&bench, waiting);

    double taken = cpu_seconds() - cpu_start, started = (double)bench.started;
    double capacity = (double)nodes * GPUS * MILLI * (double)(bench.now - virtual_start);
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("{\"case\": \"%s\", \"nodes\": %zu, \"waiting\": %ju, \"starts_per_second\": %.0f, "
           "\"with_submissions\": %.0f, \"allocation_percent\": %.1f, "
           "\"multi_node_percent\": %.1f, \"share_percent\": %.1f, \"peak_rss_mib\": %ld}",
           name, nodes, (uintmax_t)waiting, started / (taken - bench.submitting_seconds),
           started / taken, 100 * bench.gpu_milli_seconds / capacity,
           100 * (double)bench.multi_node / started, 100 * (double)bench.shares / started,
           usage.ru_maxrss / 1024);
}

/* Reads the queue as `squeue --start` does. */
static size_t count_estimates(struct bench *bench)
{
    ListJobs list = LIST_JOBS__INIT;
    Request request = REQUEST__INIT;
    request.body_case = REQUEST__BODY_LIST_JOBS;
    request.list_jobs = &list;
    size_t count = 0;
    do {
        ask(bench, 0, &request);
        struct outbox *outbox = core_collect(bench->core);
        ProtobufCBinaryData packed = vec_last(&outbox->effects).message;
        const Reply *reply = MESSAGE_UNPACK(&outbox->arena, reply, packed.data, packed.len);
        for (size_t i = 0; i < reply->n_jobs; i++)
            count += reply->jobs[i]->state == JOB_STATE__PENDING && reply->jobs[i]->start_time;
        list.page = reply->next_page;
        outbox_destroy(outbox);
    } while (list.page);
    return count;
}

static void measure_estimates(size_t nodes, uint64_t waiting)
{
    static struct bench bench;
    open_cluster(&bench, nodes, WITH_ESTIMATES);
    for (uint32_t i = 0; i < SHAPES; i++)
        draw_shape(&bench, i, true, false);
    while (bench.waiting < 20 || bench.gpu_milli < nodes * GPUS * MILLI * 9 / 10)
        advance(&bench, 100);

    /* None of these has been looked at when the timing begins. */
    core_set_time(bench.core, ++bench.now);
    while (bench.waiting < waiting)
        submit(&bench);
    collect(&bench);
    double cpu_start = cpu_seconds();
    work(&bench);
    double taken = cpu_seconds() - cpu_start;
    printf("{\"case\": \"estimates\", \"nodes\": %zu, \"waiting\": %ju, \"with_estimate\": %zu, "
           "\"seconds\": %.3f}",
           nodes, (uintmax_t)bench.waiting, count_estimates(&bench), taken);
}

static int compare_doubles(const void *a, const void *b)
{
    return COMPARE(*(const double *)a, *(const double *)b);
}

/* How long the controller is busy with the question; or -1 if the job does not wait. */
static double time_why(struct bench *bench, job_id id, uint64_t *with_remedy)
{
    JobRef ref = JOB_REF__INIT;
    ref.id = id;
    Request request = REQUEST__INIT;
    request.body_case = REQUEST__BODY_EXPLAIN;
    request.explain = &ref;
    double cpu_start = cpu_seconds();
    ask(bench, 0, &request);
    struct outbox *outbox = core_collect(bench->core);
    double taken = cpu_seconds() - cpu_start;
    ProtobufCBinaryData packed = vec_last(&outbox->effects).message;
    const Explanation *why =
        MESSAGE_UNPACK(&outbox->arena, reply, packed.data, packed.len)->explanation;
    bool waits = why && why->job->state == JOB_STATE__PENDING;
    *with_remedy += waits && why->n_remedies;
    outbox_destroy(outbox);
    return waits ? taken : -1;
}

/* Asks about jobs from all through the queue, while it keeps moving. */
static void measure_why(size_t nodes, uint64_t waiting)
{
    static struct bench bench;
    open_cluster(&bench, nodes, WITH_RULES);
    for (uint32_t i = 0; i < SHAPES; i++)
        draw_shape(&bench, i, i < SHAPES / 10, i >= SHAPES - SHAPES / 5);
    for (uint32_t i = 0; i < SHAPES / 3; i++)
        give_rule(&bench, i);
    while (bench.started < 20 * nodes)
        advance(&bench, waiting);

    double taken[QUESTIONS];
    uint64_t with_remedy = 0;
    for (size_t i = 0; i < QUESTIONS; i++) {
        advance(&bench, waiting);
        do {
            job_id id = 1 + random_below(&bench, (uint32_t)(bench.started + bench.waiting));
            taken[i] = time_why(&bench, id, &with_remedy);
        } while (taken[i] < 0 && bench.waiting);
    }
    qsort(taken, QUESTIONS, sizeof *taken, compare_doubles);
    printf("{\"case\": \"why\", \"nodes\": %zu, \"waiting\": %ju, \"questions\": %d, "
           "\"with_remedy\": %ju, \"median_ms\": %.1f, \"longest_ms\": %.1f}",
           nodes, (uintmax_t)waiting, QUESTIONS, (uintmax_t)with_remedy,
           1000 * taken[QUESTIONS / 2], 1000 * taken[QUESTIONS - 1]);
}

static int measure(const char *name, uint64_t nodes, uint64_t waiting, uint64_t starts)
{
    if (text_equal(name, "steady"))
        measure_steady_state(name, nodes, waiting, starts, 0);
    else if (text_equal(name, "teams"))
        measure_steady_state(name, nodes, waiting, starts, WITH_TEAMS);
    else if (text_equal(name, "rules"))
        measure_steady_state(name, nodes, waiting, starts, WITH_RULES);
    else if (text_equal(name, "estimates"))
        measure_estimates(nodes, waiting);
    else if (text_equal(name, "why"))
        measure_why(nodes, waiting);
    else
        return 2;
    return fflush(stdout) != 0;
}

/* Each in a process of its own, so that its memory is its own. */
static int measure_all(void)
{
    static const struct {
        const char *name;
        uint64_t nodes, waiting;
    } cases[] = {
        {"estimates", 1024, 5000}, {"steady", 10000, 1000000}, {"steady", 10000, 100000},
        {"steady", 1000, 1000000}, {"teams", 10000, 1000000},  {"teams", 10000, 100000},
        {"rules", 10000, 1000000}, {"rules", 10000, 100000},   {"why", 10000, 1000000},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        fputs(i ? ",\n " : "[", stdout);
        fflush(stdout);
        int status = 1;
        pid_t child = fork();
        if (child == 0)
            _exit(measure(cases[i].name, cases[i].nodes, cases[i].waiting, TIMED_STARTS));
        if (child < 0 || waitpid(child, &status, 0) < 0 || status != 0)
            return 1;
    }
    puts("]");
    return 0;
}

int main(int argc, char **argv)
{
    if (argc == 1)
        return measure_all();
    uint64_t nodes, waiting, starts = TIMED_STARTS;
    int status = 2;
    if (argc >= 4 && argc <= 5 && text_to_number(argv[2], 131072, &nodes) && nodes >= 64 &&
        text_to_number(argv[3], 5000000, &waiting) && waiting &&
        (argc == 4 || (text_to_number(argv[4], UINT32_MAX, &starts) && starts)))
        status = measure(argv[1], nodes, waiting, starts);
    if (status == 2)
        fputs("usage: planner [steady|teams|rules|estimates|why NODES WAITING [STARTS]], with 64 "
              "nodes "
              "or more",
              stderr);
    putchar('\n');
    return status;
}
