#include "reference.h"

#include "base/sizes.h"
#include "base/text.h"

enum {
    MOST_GPUS = 4
};

static bool one_in(uint32_t count)
{
    return random_between(1, count) == 1;
}

void given_random_cluster(const char *settings, uint32_t nodes)
{
    struct buf conf = {0};
    for (uint32_t i = 0; i < nodes; i++) {
        /* The first two make sure that every type and feature exists. */
        uint32_t gpus = random_between(i < 2, MOST_GPUS);
        bool is_a = i < 2 ? i : one_in(2);
        buf_printf(&conf, "NodeName=n%u CPUs=%u RealMemory=%u Weight=%u Feature=%s", i,
                   random_between(2, 8), 100 * random_between(4, 10), random_between(1, 2),
                   (i < 2 ? i : one_in(2)) ? "red" : "blue");
        buf_printf(&conf, gpus ? " Gres=gpu:%s:%u\n" : "\n", is_a ? "a" : "b", gpus);
    }
    given("%s\n%s", settings, buf_text(&conf));
    buf_free(&conf);
}

static struct plain_part random_part(void)
{
    uint32_t last_node = (uint32_t)world.cluster->nodes.count - 1;
    struct plain_part part = {
        .cpus_per_task = random_between(1, 3),
        .memory_mib = 100 * random_between(1, 4),
        .feature = one_in(5) ? (one_in(2) ? "red" : "blue") : NULL,
        .required = one_in(10) ? (int)random_between(0, last_node / 2) : -1,
        .excluded = one_in(10) ? (int)random_between(last_node / 2 + 1, last_node) : -1,
        .exclusive = one_in(12),
        .contiguous = one_in(12),
    };
    if (!one_in(3)) {
        part.min_nodes = one_in(2) ? 1 : random_between(1, 3);
        part.max_nodes = part.min_nodes + (one_in(4) ? random_between(1, 2) : 0);
    }
    if (!part.min_nodes || one_in(2))
        part.tasks = MAX(part.min_nodes, 1) + random_between(0, 3);
    else
        part.tasks_per_node = random_between(1, 2);

    uint32_t way = random_between(0, 5);
    part.gpus_per_node = way == 0 ? random_between(1, 3) : 0;
    part.gpus_per_task = way == 1;
    part.gpus_in_job = way == 2 ? MAX(part.min_nodes, 1) + random_between(0, 3) : 0;
    part.share_milli = way == 3 && part.max_nodes == 1 ? 250 * random_between(1, 3) : 0;
    if (way <= 2 && one_in(3))
        part.gpu_type = one_in(2) ? "a" : "b";
    return part;
}

struct plain_job random_job(size_t parts)
{
    struct plain_job job = {.count = parts};
    for (size_t i = 0; i < parts; i++) {
        job.parts[i] = random_part();
        /* Which GPU a part's share goes on is chosen, and not searched. */
        job.parts[i].share_milli *= parts == 1;
        if (parts > 1) /* sbatch carries --exclude on to later parts */
            job.parts[i].excluded = -1;
    }
    return job;
}

static void add_option(struct buf *text, const char *format, uint32_t number)
{
    if (number)
        buf_printf(text, format, number);
}

const char *options_of(const struct plain_job *job)
{
    struct buf text = {0};
    for (const struct plain_part *part = job->parts; part < job->parts + job->count; part++) {
        buf_separate(&text, " : ");
        buf_printf(&text, "-c%u --mem=%u", part->cpus_per_task, part->memory_mib);
        add_option(&text, " -N%u", part->min_nodes);
        add_option(&text, "-%u", part->max_nodes);
        add_option(&text, " -n%u", part->tasks);
        add_option(&text, " --ntasks-per-node=%u", part->tasks_per_node);
        add_option(&text, " --gpus=0.%u", part->share_milli);
        uint32_t gpus = part->gpus_per_node + part->gpus_per_task + part->gpus_in_job;
        if (gpus)
            buf_printf(&text, " --gpus%s=%s%s%u",
                       part->gpus_per_node   ? "-per-node"
                       : part->gpus_per_task ? "-per-task"
                                             : "",
                       part->gpu_type ? part->gpu_type : "", part->gpu_type ? ":" : "", gpus);
        if (part->feature)
            buf_printf(&text, " -C %s", part->feature);
        if (part->required >= 0)
            buf_printf(&text, " -w n%d", part->required);
        if (part->excluded >= 0)
            buf_printf(&text, " -x n%d", part->excluded);
        buf_puts(&text, part->exclusive ? " --exclusive" : "");
        buf_puts(&text, part->contiguous ? " --contiguous" : "");
    }
    const char *options = arena_strdup(&world.arena, buf_text(&text));
    buf_free(&text);
    return options;
}

/* ---- Trying every way ---- */

struct vacancy {
    int cpus, memory_mib, whole_gpus, largest_share;
};

/* What one part has been given on the nodes so far. */
struct progress {
    uint32_t nodes, tasks, gpus;
    bool has_gap;
};

static bool suits(const struct plain_part *part, const struct node *node)
{
    return (int)node->index != part->excluded &&
           (!part->feature || text_equal(part->feature, node->features.at[0])) &&
           (!part->gpu_type ||
            (node->devices.count && text_equal(part->gpu_type, node->devices.at[0].type)));
}

static bool is_complete(const struct plain_part *part, struct progress so_far)
{
    return so_far.nodes >= MAX(part->min_nodes, 1) &&
           (!part->tasks || so_far.tasks == part->tasks) &&
           (!part->gpus_in_job || so_far.gpus == part->gpus_in_job);
}

static bool take(const struct plain_part *part, const struct node *node, struct vacancy *left,
                 uint32_t tasks, uint32_t gpus)
{
    uint32_t cpus = tasks * part->cpus_per_task;
    if (part->exclusive && (cpus > node->cpus || gpus > node->devices.count))
        return false;
    left->cpus -= (int)(part->exclusive ? node->cpus : cpus);
    left->whole_gpus -= (int)(part->exclusive ? node->devices.count : gpus);
    left->memory_mib -= (int)part->memory_mib;
    return left->cpus >= 0 && left->whole_gpus >= 0 && left->memory_mib >= 0 &&
           left->largest_share >= (int)part->share_milli;
}

static bool fits_from(const struct plain_job *job, struct vacancy *vacancies, size_t index,
                      uint32_t at, struct progress so_far)
{
    if (index == job->count)
        return true;
    const struct plain_part *part = &job->parts[index];
    if (at == world.cluster->nodes.count)
        return is_complete(part, so_far) &&
               fits_from(job, vacancies, index + 1, 0, (struct progress){0});

    const struct node *node = world.cluster->nodes.at[at];
    bool may_use = suits(part, node) && !(part->contiguous && so_far.has_gap) &&
                   (!part->max_nodes || so_far.nodes < part->max_nodes);
    uint32_t most_tasks = part->tasks ? part->tasks - so_far.tasks : part->tasks_per_node;
    for (uint32_t tasks = part->tasks ? 1 : most_tasks; may_use && tasks <= most_tasks; tasks++) {
        uint32_t fixed = part->gpus_per_node + tasks * part->gpus_per_task;
        uint32_t most_gpus = part->gpus_in_job ? part->gpus_in_job - so_far.gpus : fixed;
        for (uint32_t gpus = part->gpus_in_job ? 1 : fixed; gpus <= most_gpus; gpus++) {
            struct vacancy was = vacancies[at];
            struct progress more = {so_far.nodes + 1, so_far.tasks + tasks, so_far.gpus + gpus, 0};
            bool fits = take(part, node, &vacancies[at], tasks, gpus) &&
                        fits_from(job, vacancies, index, at + 1, more);
            vacancies[at] = was;
            if (fits)
                return true;
        }
    }
    so_far.has_gap = so_far.nodes;
    return (int)at != part->required && fits_from(job, vacancies, index, at + 1, so_far);
}

static struct vacancy vacancy_of(const struct node *node, bool idle)
{
    struct vacancy left = {(int)node->cpus, (int)node->memory_mib, 0, 0};
    int used[MOST_GPUS] = {0};
    vec_each (job, &world.jobs) {
        if (idle || !is_running(*job))
            continue;
        vec_each (grant, &(*job)->job.allocation->grants) {
            if (grant->node != node->index)
                continue;
            left.cpus -= (int)(grant->cpu_milli / MILLI);
            left.memory_mib -= (int)grant->memory_mib;
            vec_each (share, &grant->devices)
                used[share->device] += (int)share->milli;
        }
    }
    for (size_t i = 0; i < node->devices.count; i++) {
        left.whole_gpus += !used[i];
        left.largest_share = MAX(left.largest_share, MILLI - used[i]);
    }
    return left;
}

bool plainly_fits(const struct plain_job *job, const struct bitset *down)
{
    struct vacancy *vacancies = NEW_ARRAY(struct vacancy, world.cluster->nodes.count);
    vec_each (node, &world.cluster->nodes)
        if (!down || !bitset_has(down, (*node)->index))
            vacancies[(*node)->index] = vacancy_of(*node, !down);
    bool fits = fits_from(job, vacancies, 0, 0, (struct progress){0});
    free(vacancies);
    return fits;
}

bool plainly_possible(const struct plain_job *job)
{
    return plainly_fits(job, NULL);
}

static void check_part(const struct plain_part *part, const struct allocation *given, size_t index)
{
    struct progress sum = {0};
    uint32_t previous = 0;
    bool has_required = part->required < 0;
    vec_each (grant, &given->grants) {
        if (grant->part != index)
            continue;
        const struct node *node = world.cluster->nodes.at[grant->node];
        uint32_t gpus = part->gpus_per_node + grant->tasks * part->gpus_per_task +
                        (part->gpus_in_job || part->share_milli);
        assert_true(suits(part, node) && grant->memory_mib == part->memory_mib);
        assert_true(part->tasks || grant->tasks == part->tasks_per_node);
        assert_true(!part->contiguous || !sum.nodes || grant->node == previous + 1);
        assert_int_equal(grant->cpu_milli / MILLI,
                         part->exclusive ? node->cpus : grant->tasks * part->cpus_per_task);
        assert_in_range(grant->devices.count, gpus,
                        part->exclusive || part->gpus_in_job ? MOST_GPUS : gpus);
        has_required |= (int)grant->node == part->required;
        previous = grant->node;
        sum.nodes++;
        sum.tasks += grant->tasks;
        sum.gpus += grant->devices.count;
    }
    if (part->exclusive)
        sum.gpus = MIN(sum.gpus, part->gpus_in_job);
    assert_true(has_required && is_complete(part, sum));
    assert_true(!part->max_nodes || sum.nodes <= part->max_nodes);
}

void check_given(const struct plain_job *plain, const struct test_job *job)
{
    for (size_t i = 0; i < plain->count; i++)
        check_part(&plain->parts[i], job->job.allocation, i);
}
