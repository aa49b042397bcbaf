/* On small random clusters, a search of every way to deal the tasks agrees with the scheduler on
 * whether a job can ever run, whether it can now, and when it first can. No start or booking breaks
 * a rule. The search knows nothing of the scheduler's: it has its own account of the rules. */
#include "world.h"

enum {
    TRIALS = 1200,
    JOBS = 8,
    MOST_NODES = 8,
    MOST_PARTS = 3,
    MOST_DOMAINS = 4,
    NO_LABEL = -1,
    /* Racks nest in zones, and the others need not. Segments are of the narrowest level. */
    ZONE = 0,
    RACK,
    POWER,
    LEVELS,
};

static const char *const level_names[LEVELS] = {"zone", "rack", "power"};

struct ask {
    int min_nodes, max_nodes, tasks, tasks_per_node, cpus;
    int required; /* a node, or -1 */
    bool within[LEVELS];
    int skew[LEVELS]; /* 0 without --across */
    int segment;
};

struct job_ask {
    struct ask parts[MOST_PARTS];
    int part_count;
};

static struct {
    uint64_t seed;
    int nodes, cpus[MOST_NODES], labels[MOST_NODES][LEVELS];
    bool is_down[MOST_NODES];
    int started, booked, refused;
} site;

static int between(int least, int most)
{
    return (int)random_between((uint32_t)least, (uint32_t)most);
}

/* ---- The rules, once more ---- */

static bool uses_level(const struct ask *ask, int level)
{
    return ask->within[level] || ask->skew[level] || (level == RACK && ask->segment);
}

static bool could_hold_any(const struct ask *ask, int node)
{
    int tasks = ask->tasks_per_node ? ask->tasks_per_node : ask->max_nodes == 1 ? ask->tasks : 1;
    for (int level = 0; level < LEVELS; level++)
        if (uses_level(ask, level) && site.labels[node][level] == NO_LABEL)
            return false;
    return tasks * ask->cpus <= site.cpus[node];
}

static bool is_one_segment(const struct ask *ask)
{
    return ask->segment && ask->max_nodes <= ask->segment;
}

static bool is_beside(const struct ask *ask, int node, int other)
{
    for (int level = 0; level < LEVELS; level++)
        if ((ask->within[level] || (level == RACK && is_one_segment(ask))) &&
            site.labels[node][level] != site.labels[other][level])
            return false;
    return true;
}

static bool is_spread(const struct ask *ask, int level, const int *tasks, int first)
{
    int sums[MOST_DOMAINS] = {0}, least = INT32_MAX, most = 0;
    bool counts[MOST_DOMAINS] = {0};
    for (int node = 0; node < site.nodes; node++) {
        if (could_hold_any(ask, node) && is_beside(ask, node, first)) {
            counts[site.labels[node][level]] = true;
            sums[site.labels[node][level]] += tasks[node];
        }
    }
    for (int domain = 0; domain < MOST_DOMAINS; domain++) {
        least = counts[domain] ? MIN(least, sums[domain]) : least;
        most = MAX(most, sums[domain]);
    }
    return most - least <= ask->skew[level];
}

/* `tasks` has a count for each node. `by_nodes`: only which of them are not 0 is known. */
static bool obeys(const struct ask *ask, const int *tasks, bool by_nodes)
{
    int nodes = 0, total = 0, first = -1, in_rack[MOST_DOMAINS] = {0};
    for (int node = 0; node < site.nodes; node++) {
        if (!tasks[node])
            continue;
        first = first < 0 ? node : first;
        if (!could_hold_any(ask, node) || !is_beside(ask, node, first))
            return false;
        nodes++;
        total += tasks[node];
        if (ask->segment)
            in_rack[site.labels[node][RACK]]++;
    }
    if (nodes < ask->min_nodes || nodes > ask->max_nodes ||
        (ask->required >= 0 && !tasks[ask->required]))
        return false;
    for (int rack = 0; ask->segment && !is_one_segment(ask) && rack < MOST_DOMAINS; rack++)
        if (in_rack[rack] % ask->segment)
            return false;
    for (int level = 0; !by_nodes && level < LEVELS; level++)
        if (ask->skew[level] && !is_spread(ask, level, tasks, first))
            return false;
    return by_nodes || !ask->tasks || total == ask->tasks;
}

/* ---- Every way to deal the tasks ---- */

struct dealing {
    const struct job_ask *job;
    int free[MOST_NODES], tasks[MOST_PARTS][MOST_NODES];
};

static bool can_deal(struct dealing *dealing, int part, int node, int dealt)
{
    if (part == dealing->job->part_count)
        return true;
    const struct ask *ask = &dealing->job->parts[part];
    if (node == site.nodes)
        return obeys(ask, dealing->tasks[part], false) && can_deal(dealing, part + 1, 0, 0);
    int most = ask->tasks ? ask->tasks - dealt : ask->tasks_per_node;
    bool can = false;
    for (int tasks = 0; !can && tasks <= most && tasks * ask->cpus <= dealing->free[node];
         tasks += MAX(ask->tasks_per_node, 1)) {
        dealing->tasks[part][node] = tasks;
        dealing->free[node] -= tasks * ask->cpus;
        can = can_deal(dealing, part, node + 1, dealt + tasks);
        dealing->free[node] += tasks * ask->cpus;
    }
    return can;
}

/* With the jobs that will still run at that time; or at FOREVER, with every node up and idle. */
static bool fits_at(const struct job_ask *job, seconds time)
{
    struct dealing dealing = {.job = job};
    for (int node = 0; node < site.nodes; node++)
        dealing.free[node] = site.is_down[node] && time != FOREVER ? 0 : site.cpus[node];
    vec_each (other, &world.jobs) {
        if (!is_running(*other) || (*other)->started + (*other)->job.time_limit <= time)
            continue;
        vec_each (grant, &(*other)->job.allocation->grants)
            dealing.free[grant->node] -= (int)(grant->cpu_milli / 1000);
    }
    return can_deal(&dealing, 0, 0, 0);
}

/* ---- Random clusters and jobs ---- */

static void draw_site(void)
{
    struct buf conf = {0};
    buf_puts(&conf, "TopologyLevels=zone,rack\n");
    site.nodes = between(3, MOST_NODES);
    for (int node = 0; node < site.nodes; node++) {
        int *labels = site.labels[node];
        site.cpus[node] = between(1, 4);
        labels[RACK] = between(0, MOST_DOMAINS - 1);
        labels[ZONE] = labels[RACK] / 2;
        labels[POWER] = between(0, 2);
        if (node && !between(0, 7))
            labels[between(0, LEVELS - 1)] = NO_LABEL;
        buf_printf(&conf, "NodeName=n%d CPUs=%d Labels=any:one", node, site.cpus[node]);
        for (int level = 0; level < LEVELS; level++)
            if (labels[level] != NO_LABEL)
                buf_printf(&conf, ",%s:d%d", level_names[level], labels[level]);
        buf_putc(&conf, '\n');
    }
    given("%s", buf_text(&conf));
    buf_free(&conf);
    for (int node = 0; node < site.nodes; node++) {
        site.is_down[node] = !between(0, 15);
        set_up(world.cluster->nodes.at[node]->name, !site.is_down[node]);
    }
}

static void draw_counts(struct ask *ask, int size, struct buf *options)
{
    int form = between(0, 2);
    ask->cpus = between(0, 3) ? 1 : 2;
    ask->min_nodes = between(1, MIN(size, 4));
    ask->max_nodes = ask->min_nodes + (form == 0 && between(0, 1) ? between(1, 3) : 0);
    ask->tasks_per_node = form == 0 ? between(1, 2) : 0;
    ask->tasks = form == 0 ? 0 : between(ask->min_nodes, size);
    if (form == 1) {
        ask->min_nodes = 1;
        ask->max_nodes = ask->tasks;
    } else {
        buf_printf(options, " -N%d-%d", ask->min_nodes, ask->max_nodes);
    }
    buf_printf(options, " -c%d --ntasks%s=%d", ask->cpus, ask->tasks ? "" : "-per-node",
               ask->tasks + ask->tasks_per_node);
    ask->required = between(0, 9) ? -1 : between(0, site.nodes - 1);
    if (ask->required >= 0)
        buf_printf(options, " -w n%d", ask->required);
}

/* Rules that are refused for contradicting each other are left to the tests of that. */
static void draw_rules(struct ask *ask, struct buf *options)
{
    struct buf within = {0}, across = {0};
    for (int level = 0; level < LEVELS; level++)
        ask->within[level] = !between(0, 3);
    ask->segment = between(0, 5) ? 0 : between(2, 3);
    for (int level = 0; level < LEVELS; level++) {
        bool is_pinned = ask->within[RACK] || is_one_segment(ask);
        if (!ask->within[level] && !(is_pinned && level != POWER) && !between(0, 3))
            ask->skew[level] = between(1, 2);
        if (ask->within[level]) {
            buf_separate(&within, ",");
            buf_puts(&within, level_names[level]);
        } else if (ask->skew[level]) {
            buf_separate(&across, ",");
            buf_printf(&across, "%s:%d", level_names[level], ask->skew[level]);
        }
    }
    buf_printf(options, " --within=%s --across=%s --segment=%d", buf_text(&within),
               buf_text(&across), ask->segment);
    buf_free(&within);
    buf_free(&across);
}

static const char *draw_job(struct job_ask *job)
{
    struct buf options = {0};
    *job = (struct job_ask){.part_count = between(0, 2) ? 1 : between(2, MOST_PARTS)};
    buf_printf(&options, "-t%d", between(1, 30));
    for (int part = 0; part < job->part_count; part++) {
        buf_puts(&options, part ? " :" : "");
        draw_counts(&job->parts[part], job->part_count == 1 ? 7 : 3, &options);
        draw_rules(&job->parts[part], &options);
    }
    return arena_take(&world.arena, &options);
}

/* ---- The checks ---- */

#define check(condition, options)                                                                  \
    do {                                                                                           \
        if (!(condition))                                                                          \
            fail_msg("seed %ju: %s: %s", (uintmax_t)site.seed, options, #condition);               \
    } while (0)

static void check_start(const struct job_ask *ask, const struct test_job *job, const char *options)
{
    int tasks[MOST_PARTS][MOST_NODES] = {0};
    check(is_running(job), options);
    vec_each (grant, &job->job.allocation->grants)
        tasks[grant->part][grant->node] = (int)grant->tasks;
    for (int part = 0; part < ask->part_count; part++)
        check(obeys(&ask->parts[part], tasks[part], false), options);
}

static void check_booking(const struct job_ask *ask, const struct test_job *job,
                          const char *options)
{
    for (int part = 0; part < ask->part_count; part++) {
        struct bitset nodes = {0};
        struct error err;
        int tasks[MOST_NODES] = {0};
        const char *planned = estimate_of(job, (uint32_t)part)->nodelist;
        check(cluster_select_nodes(world.cluster, planned, &nodes, &err) == 0, options);
        bitset_each (node, &nodes)
            tasks[node] = 1;
        bitset_free(&nodes);
        check(obeys(&ask->parts[part], tasks, true), options);
    }
}

static seconds first_fit(const struct job_ask *ask)
{
    seconds first = -1;
    if (fits_at(ask, world.now))
        return world.now;
    vec_each (job, &world.jobs) {
        seconds end = (*job)->started + (*job)->job.time_limit;
        if (is_running(*job) && (first < 0 || end < first) && fits_at(ask, end))
            first = end;
    }
    return first;
}

/* Returns when the waiting job can start after that. */
static seconds end_another_early(const struct job_ask *ask)
{
    struct test_job *other = world.jobs.at[between(0, (int)world.jobs.count - 1)];
    if (!is_running(other))
        return first_fit(ask);
    seconds limit = other->job.time_limit;
    other->job.time_limit = 0;
    seconds due = first_fit(ask);
    other->job.time_limit = limit;
    finish(other);
    return due;
}

static void try_a_job(void)
{
    struct job_ask ask;
    const char *options = draw_job(&ask), *refused = refusal("%s", options);
    if (strstr(refused, "contradicts")) /* the labels happen to nest */
        return;
    check(!*refused == fits_at(&ask, FOREVER), options);
    site.refused += *refused != 0;
    if (*refused)
        return;

    seconds due = first_fit(&ask);
    struct test_job *job = submit("%s", options);
    check(is_running(job) == (due == world.now), options);
    if (due < 0) {
        check(strstr(reason_of(job), "ReqNodeNotAvail"), options);
        finish(job);
        return;
    }
    if (!is_running(job)) {
        check(expected_start(job) == due, options);
        due = end_another_early(&ask);
    }
    if (!is_running(job)) {
        check(expected_start(job) == due, options);
        check_booking(&ask, job, options);
        site.booked++;
        run_until(due);
    }
    check_start(&ask, job, options);
    site.started++;
}

TEST(the_scheduler_agrees_with_a_search_of_everything)
{
    for (site.seed = 1; site.seed <= TRIALS; site.seed++) {
        random_seed(site.seed);
        draw_site();
        for (int i = 0; i < JOBS; i++)
            try_a_job();
    }
    assert_true(site.started > TRIALS && site.booked > TRIALS / 2 && site.refused > TRIALS);
}
