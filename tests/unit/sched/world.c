#include "world.h"

#include <stdio.h>
#include <unistd.h>

#include "base/sizes.h"
#include "base/text.h"
#include "config/config.h"
#include "model/breach.h"
#include "model/states.h"
#include "options/options.h"

struct world world;

#define FORMATTED(format)                                                                          \
    __extension__({                                                                                \
        va_list args;                                                                              \
        va_start(args, format);                                                                    \
        char *filled = arena_vprintf(&world.arena, format, args);                                  \
        va_end(args);                                                                              \
        filled;                                                                                    \
    })

static const char *kept(struct buf *text)
{
    const char *copy = arena_strdup(&world.arena, buf_text(text));
    buf_free(text);
    return copy;
}

static void end_job(struct test_job *job)
{
    if (job->ended)
        return;
    job->ended = true;
    sched_dequeue(world.sched, &job->job);
    if (job->job.allocation)
        sched_release(world.sched, &job->job);
    allocation_destroy(job->job.allocation);
    job->job.allocation = NULL;
    sched_forget(world.sched, &job->job);
}

__attribute__((destructor)) static void end_world(void)
{
    vec_each (job, &world.jobs)
        end_job(*job);
    sched_destroy(world.sched);
    roster_destroy(world.roster);
    cluster_destroy(world.cluster);
    warnings_free(&world.warnings);
    arena_free(&world.arena);
    vec_free(&world.jobs);
    world = (struct world){.uid = 1};
}

void world_restart(void)
{
    sched_destroy(world.sched);
    if (!world.roster)
        world.roster = roster_create();
    world.sched = sched_create(world.cluster, world.roster);
    sched_set_time(world.sched, EPOCH);
    for (uint32_t node = 0; node < world.cluster->nodes.count; node++)
        sched_set_usable(world.sched, node, true);
}

void given_files(const char *conf, const char *gres)
{
    end_world();
    char directory[] = "/tmp/berth-sched-XXXXXX";
    assert_non_null(mkdtemp(directory));
    const char *texts[] = {conf, gres};
    const char *paths[] = {arena_printf(&world.arena, "%s/slurm.conf", directory),
                           arena_printf(&world.arena, "%s/gres.conf", directory)};
    for (size_t i = 0; i < 2 && texts[i]; i++) {
        FILE *file = fopen(paths[i], "we");
        assert_true(file && fputs(texts[i], file) >= 0 && fclose(file) == 0);
    }
    struct findings findings = {0};
    world.cluster = config_load(paths[0], &findings);
    unlink(paths[0]);
    unlink(paths[1]);
    rmdir(directory);
    if (!world.cluster)
        fail_msg("%s", findings.errors.at[0].message);
    findings_free(&findings);
    world_restart();
}

void given(const char *conf, ...)
{
    struct buf text = {0};
    buf_puts(&text, FORMATTED(conf));
    if (!strstr(buf_text(&text), "PartitionName"))
        buf_puts(&text, "\nPartitionName=main Nodes=ALL Default=YES\n");
    given_files(buf_text(&text), NULL);
    buf_free(&text);
}

/* ---- Jobs ---- */

static JobSpec *parse(const char *line)
{
    static char *const no_variables[] = {NULL};
    string_vec words = {0};
    vec_push(&words, "sbatch");
    text_split(&world.arena, line, " ", &words);
    struct options options = {.arena = &world.arena, .environment = no_variables, .now = EPOCH};
    struct error err;
    if (options_parse_sbatch(&options, (int)words.count, (char **)words.at, &err) < 0)
        fail_msg("%s: %s", line, err.message);
    JobSpec *spec = options.job;
    for (size_t i = 0; i < spec->n_parts; i++)
        if (!*spec->parts[i]->partitions)
            spec->parts[i]->partitions = world.cluster->default_partition->name;
    options_free(&options);
    vec_free(&words);
    return spec;
}

struct test_job *held(const char *options, ...)
{
    struct owner *owner = ARENA_NEW(&world.arena, struct owner);
    *owner = (struct owner){world.uid, 0, arena_printf(&world.arena, "u%u", world.uid), "lab"};
    struct test_job *job = ARENA_NEW(&world.arena, struct test_job);
    job->spec = parse(FORMATTED(options));
    if (*job->spec->account)
        owner->account = job->spec->account;
    job->run_time = FOREVER;
    job->started = -1;
    job->job = (struct job){
        .id = (job_id)world.jobs.count + 1,
        .owner = owner,
        .submit_time = EPOCH + world.now,
        .eligible_time = EPOCH + world.now,
        .time_limit = job->spec->time_limit,
    };
    sched_adopt(world.sched, &job->job, job->spec);
    vec_push(&world.jobs, job);
    return job;
}

static const char *admit(struct test_job *job)
{
    struct error err;
    warnings_free(&world.warnings);
    if (sched_admit(world.sched, &job->job, &world.warnings, &err) == 0)
        return "";
    return arena_strdup(&world.arena, err.message);
}

struct test_job *enqueue(const char *options, ...)
{
    struct test_job *job = held("%s", FORMATTED(options));
    assert_string_equal(admit(job), "");
    sched_enqueue(world.sched, &job->job);
    return job;
}

struct test_job *submit(const char *options, ...)
{
    struct test_job *job = enqueue("%s", FORMATTED(options));
    run_pass();
    return job;
}

const char *refusal(const char *options, ...)
{
    struct test_job *job = held("%s", FORMATTED(options));
    const char *message = admit(job);
    end_job(job);
    return message;
}

/* ---- Time ---- */

static void check_node(const struct node *node)
{
    uint64_t cpu_milli = 0, memory_mib = 0, tmp_mib = 0;
    uint64_t *device_milli = NEW_ARRAY(uint64_t, node->devices.count);
    struct bitset cpu_ids = {0};
    vec_each (job, &world.jobs) {
        for (size_t i = 0; is_running(*job) && i < (*job)->job.allocation->grants.count; i++) {
            const struct grant *grant = &(*job)->job.allocation->grants.at[i];
            if (grant->node != node->index)
                continue;
            assert_true(grant->tasks > 0);
            assert_false(bitset_overlaps(&cpu_ids, &grant->cpu_ids));
            assert_int_equal(bitset_count(&grant->cpu_ids),
                             grant->cpu_milli % MILLI ? 0 : grant->cpu_milli / MILLI);
            bitset_unite(&cpu_ids, &grant->cpu_ids);
            cpu_milli += grant->cpu_milli;
            memory_mib += grant->memory_mib;
            tmp_mib += grant->tmp_mib;
            vec_each (share, &grant->devices)
                device_milli[share->device] += share->milli;
        }
    }
    assert_true(cpu_milli <= node->cpus * MILLI && tmp_mib <= node->tmp_mib);
    assert_true(bitset_next(&cpu_ids, node->cpus) == BITSET_END);
    assert_true(memory_mib <= node->memory_mib || node->memory_unknown ||
                !world.cluster->settings.schedule_memory);
    struct node_use use = sched_node_use(world.sched, node->index);
    assert_true(use.cpu_milli == cpu_milli && use.memory_mib == memory_mib);
    for (size_t i = 0; i < node->devices.count; i++)
        assert_true(device_milli[i] <= node->devices.at[i].milli &&
                    device_milli[i] == use.device_milli[i]);
    bitset_free(&cpu_ids);
    free(device_milli);
}

static void start(const struct decision *decision)
{
    struct test_job *job = CONTAINER_OF(decision->job, struct test_job, job);
    sched_dequeue(world.sched, &job->job);
    job->relaxed = arena_strdup(&world.arena, decision->relaxed);
    job->topology_wait = decision->topology_wait;
    job->started = world.now;
    job->job.start_time = EPOCH + world.now;
    job->job.time_limit = decision->time_limit;
    job->job.allocation = decision->allocation;
    sched_occupy(world.sched, &job->job);
    vec_each (grant, &decision->allocation->grants)
        check_node(world.cluster->nodes.at[grant->node]);
    if (world.on_start)
        world.on_start(job);
}

static void preempt(const struct decision *decision)
{
    if (world.on_preempt)
        world.on_preempt(decision);
    for (size_t i = 0; i < decision->victim_count; i++) {
        const struct victim *victim = &decision->victims[i];
        struct test_job *job = CONTAINER_OF(victim->job, struct test_job, job);
        assert_int_equal(job->preempted_by, 0);
        job->preempted_by = decision->job->id;
        job->requeues = victim->requeues;
        job->run_time = MIN(job->run_time, world.now + victim->grace - job->started);
        sched_evict(world.sched, victim->job, decision->job->id, EPOCH + world.now + victim->grace);
        if (!victim->grace)
            end_job(job);
    }
    sched_pledge(world.sched, decision->job, decision->allocation);
}

/* In slices so small that every pass is paused and resumed. */
void run_pass(void)
{
    for (enum sched_result result = SCHED_BUSY; result != SCHED_IDLE;) {
        int budget = 2;
        struct decision decision;
        result = sched_next(world.sched, &budget, &decision);
        if (result == SCHED_START)
            start(&decision);
        else if (result == SCHED_PREEMPT)
            preempt(&decision);
    }
}

void finish(struct test_job *job)
{
    end_job(job);
    run_pass();
}

static seconds end_of(const struct test_job *job)
{
    return is_running(job) ? job->started + MIN(job->run_time, job->job.time_limit) : FOREVER;
}

void run_until(seconds time)
{
    run_pass();
    while (world.now < time) {
        seconds next = MIN(time, sched_wakeup(world.sched) - EPOCH);
        assert_true(next > world.now);
        vec_each (job, &world.jobs)
            next = MIN(next, end_of(*job));
        world.now = next;
        sched_set_time(world.sched, EPOCH + next);
        vec_each (job, &world.jobs)
            if (end_of(*job) <= next)
                end_job(*job);
        run_pass();
    }
}

void set_up(const char *node, bool up)
{
    sched_set_usable(world.sched, cluster_find_node(world.cluster, node)->index, up);
    run_pass();
}

/* ---- Questions ---- */

const char *nodes_of(const struct test_job *job)
{
    struct bitset nodes = {0};
    struct buf text = {0};
    for (size_t i = 0; is_running(job) && i < job->job.allocation->grants.count; i++)
        bitset_add(&nodes, job->job.allocation->grants.at[i].node);
    cluster_format_nodes(world.cluster, &nodes, &text);
    bitset_free(&nodes);
    return kept(&text);
}

const char *grants_of(const struct test_job *job)
{
    struct buf text = {0};
    for (size_t i = 0; is_running(job) && i < job->job.allocation->grants.count; i++) {
        NodeGrant *grant =
            grant_to_record(&job->job.allocation->grants.at[i], world.cluster, &world.arena);
        buf_separate(&text, "; ");
        buf_printf(&text, "%s tasks=%u cpus=%s mem=%ju", grant->node, grant->tasks, grant->cpu_ids,
                   (uintmax_t)grant->memory_mib);
        for (size_t j = 0; j < grant->n_devices; j++) {
            buf_printf(&text, " %s%u", grant->devices[j]->kind, grant->devices[j]->number);
            if (grant->devices[j]->milli != MILLI)
                buf_printf(&text, ":%ju", (uintmax_t)grant->devices[j]->milli);
        }
    }
    return kept(&text);
}

const char *each(const struct test_job *job, const char *field)
{
    struct buf text = {0};
    for (size_t i = 0; is_running(job) && i < job->job.allocation->grants.count; i++) {
        const struct grant *grant = &job->job.allocation->grants.at[i];
        buf_separate(&text, ",");
        count_format_milli(&text, text_equal(field, "tasks")  ? grant->tasks * MILLI
                                  : text_equal(field, "cpus") ? grant->cpu_milli
                                  : text_equal(field, "mem")  ? grant->memory_mib * MILLI
                                                              : grant->devices.count * MILLI);
    }
    return kept(&text);
}

const char *reason_of(const struct test_job *job)
{
    struct outlook outlook = sched_outlook(world.sched, &job->job, &world.arena);
    if (outlook.breach) {
        struct buf word = {0};
        breach_put_reason(&word, outlook.breach);
        return kept(&word);
    }
    return arena_printf(&world.arena, "%s%s%s", reason_name(outlook.reason),
                        *outlook.detail ? ", " : "", outlook.detail);
}

seconds expected_start(const struct test_job *job)
{
    seconds start_time = sched_outlook(world.sched, &job->job, &world.arena).start_time;
    return start_time ? start_time - EPOCH : -1;
}

PartTotals *estimate_of(const struct test_job *job, uint32_t part)
{
    PartTotals *totals = MESSAGE_NEW(&world.arena, part_totals);
    sched_estimate(world.sched, &job->job, part, &world.arena, totals);
    return totals;
}

static uint64_t random_state;

void random_seed(uint64_t seed)
{
    random_state = hash_bytes(&seed, sizeof seed);
}

uint32_t random_between(uint32_t least, uint32_t most)
{
    random_state = random_state * 6364136223846793005U + 1442695040888963407U;
    return least + (uint32_t)(random_state >> 33) % (most - least + 1);
}
