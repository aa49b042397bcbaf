/* Random clusters with volumes, uplinks and tags, against a plain account of the rules that shares
 * no code with the scheduler. Sets of nodes are bit masks, and rates are whole gigabits. */
#include "sched/scheduler.h"
#include "world.h"

enum {
    MOST_NODES = 8,
    CPUS = 3,
    DOMAINS = 3,
    TAGS = 2,
    NONE = -1,
};

enum {
    ZONE,
    RACK,
    HOST,
    LEVELS
};

static const char *const level_names[] = {"zone", "rack", "host"};

/* Zones and racks do not nest, and a node may lack either label. A rate of 0 is no limit. */
static struct site {
    unsigned nodes, domains[LEVELS][MOST_NODES], uplinks[LEVELS][MOST_NODES];
    unsigned network[MOST_NODES], volume_nodes, volume_rate;
} site;

struct wish {
    unsigned min_nodes, max_nodes, cpus, rate, volume_rate;
    bool has_volume;
    int tag, near, near_level, apart, apart_level;
};

static VEC(struct wish) wishes; /* of world.jobs */

static unsigned count(unsigned set)
{
    return (unsigned)__builtin_popcount(set);
}

static bool one_in(uint32_t chances)
{
    return random_between(1, chances) == 1;
}

static void describe_node(unsigned node, struct buf *conf)
{
    site.network[node] = one_in(2) ? random_between(3, 8) : 0;
    site.domains[HOST][node] = 1U << node;
    buf_printf(conf, "NodeName=n%u CPUs=%d RealMemory=9 Bandwidth=%uG Labels=any:one", node, CPUS,
               site.network[node]);
    for (int level = ZONE; level < HOST; level++) {
        unsigned domain = random_between(0, level == ZONE ? 1 : DOMAINS - 1);
        if (node && one_in(8))
            continue;
        site.domains[level][domain] |= 1U << node;
        buf_printf(conf, ",%s:d%u", level_names[level], domain);
    }
    buf_putc(conf, '\n');
    if (!node || !one_in(3))
        site.volume_nodes |= 1U << node;
}

static void given_random_site(const char *settings)
{
    site = (struct site){.nodes = random_between(3, MOST_NODES), .volume_rate = 6};
    wishes.count = 0;
    struct buf conf = {0};
    for (unsigned node = 0; node < site.nodes; node++)
        describe_node(node, &conf);
    for (int level = ZONE; level < HOST; level++) {
        for (unsigned domain = 0; domain < DOMAINS; domain++) {
            if (!site.domains[level][domain] || one_in(3))
                continue;
            site.uplinks[level][domain] = random_between(1, 6);
            buf_printf(&conf, "DomainName=%s:d%u Bandwidth=%uG\n", level_names[level], domain,
                       site.uplinks[level][domain]);
        }
    }
    buf_printf(&conf, "VolumeName=data Bandwidth=%uG Nodes=n0", site.volume_rate);
    for (unsigned node = 1; node < site.nodes; node++)
        if (site.volume_nodes >> node & 1)
            buf_printf(&conf, ",n%u", node);
    given("TopologyLevels=zone,rack\n%s\n%s", buf_text(&conf), settings);
    buf_free(&conf);
}

static int random_tag(uint32_t chances)
{
    return one_in(chances) ? (int)random_between(0, TAGS - 1) : NONE;
}

static struct wish random_wish(void)
{
    struct wish wish = {.min_nodes = random_between(1, MIN(site.nodes, 5U))};
    wish.max_nodes = wish.min_nodes + one_in(4) * 2;
    wish.cpus = random_between(1, 2);
    wish.rate = random_between(0, 3);
    wish.has_volume = one_in(3);
    wish.volume_rate = wish.has_volume ? random_between(0, 2) : 0;
    wish.tag = random_tag(2);
    wish.near = random_tag(4);
    wish.near_level = (int)random_between(ZONE, HOST);
    wish.apart = random_tag(3);
    wish.apart_level = (int)random_between(ZONE, HOST);
    if (wish.near == wish.apart)
        wish.near = NONE;
    return wish;
}

static const char *options_for(const struct wish *wish)
{
    struct buf text = {0};
    buf_printf(&text, "-N%u-%u -c%u --bandwidth=%uG", wish->min_nodes, wish->max_nodes, wish->cpus,
               wish->rate);
    if (wish->has_volume)
        buf_printf(&text, " --volume=data:%uG", wish->volume_rate);
    if (wish->tag != NONE)
        buf_printf(&text, " --tag=t%d", wish->tag);
    if (wish->near != NONE)
        buf_printf(&text, " --near=t%d@%s", wish->near, level_names[wish->near_level]);
    if (wish->apart != NONE)
        buf_printf(&text, " --apart=t%d@%s", wish->apart, level_names[wish->apart_level]);
    return arena_take(&world.arena, &text);
}

/* ---- The plain account ---- */

/* The jobs that a newcomer finds running. */
struct company {
    size_t count;
    struct {
        const struct wish *wish;
        unsigned nodes;
    } at[MOST_NODES * CPUS + 1];
};

static unsigned set_of(const struct test_job *job)
{
    unsigned set = 0;
    vec_each (grant, &job->job.allocation->grants)
        set |= 1U << grant->node;
    return set;
}

static struct company company_of(const struct test_job *newcomer)
{
    struct company company = {0};
    for (size_t i = 0; i < world.jobs.count; i++) {
        if (is_running(world.jobs.at[i]) && world.jobs.at[i] != newcomer) {
            company.at[company.count].wish = &wishes.at[i];
            company.at[company.count++].nodes = set_of(world.jobs.at[i]);
        }
    }
    return company;
}

/* The nodes that share a domain with any of these. */
static unsigned around(int level, unsigned set)
{
    unsigned nodes = 0;
    for (unsigned domain = 0; domain < MOST_NODES; domain++)
        nodes |= site.domains[level][domain] & set ? site.domains[level][domain] : 0;
    return nodes;
}

static bool is_within_capacity(const struct company *all)
{
    unsigned volume = 0, cpus[MOST_NODES] = {0}, network[MOST_NODES] = {0};
    unsigned uplinks[HOST][DOMAINS] = {0};
    bool fits = true;
    for (size_t i = 0; i < all->count; i++) {
        const struct wish *wish = all->at[i].wish;
        unsigned set = all->at[i].nodes;
        volume += wish->volume_rate * count(set);
        for (unsigned node = 0; node < site.nodes; node++) {
            cpus[node] += (set >> node & 1) * wish->cpus;
            network[node] += (set >> node & 1) * wish->rate;
            fits &=
                cpus[node] <= CPUS && (!site.network[node] || network[node] <= site.network[node]);
        }
        for (int level = ZONE; level < HOST; level++) {
            for (unsigned domain = 0; domain < DOMAINS; domain++) {
                unsigned inside = count(set & site.domains[level][domain]);
                unsigned most = site.uplinks[level][domain];
                uplinks[level][domain] += MIN(inside, count(set) - inside) * wish->rate;
                fits &= !most || uplinks[level][domain] <= most;
            }
        }
    }
    return fits && volume <= site.volume_rate;
}

static bool keeps_out(const struct wish *wish, unsigned set, const struct wish *other,
                      unsigned other_set)
{
    return wish->apart != NONE && wish->apart == other->tag &&
           ((set | around(wish->apart_level, set)) & other_set);
}

/* All but whether there is a job to be near. */
static bool can_join(const struct wish *wish, unsigned set, struct company company)
{
    if (count(set) < wish->min_nodes || count(set) > wish->max_nodes ||
        (wish->has_volume && (set & ~site.volume_nodes)) ||
        (wish->near != NONE && (set & ~around(wish->near_level, set))) ||
        (wish->apart != NONE && (set & ~around(wish->apart_level, set))))
        return false;
    for (size_t i = 0; i < company.count; i++)
        if (keeps_out(wish, set, company.at[i].wish, company.at[i].nodes) ||
            keeps_out(company.at[i].wish, company.at[i].nodes, wish, set))
            return false;
    company.at[company.count].wish = wish;
    company.at[company.count++].nodes = set;
    return is_within_capacity(&company);
}

static bool is_near(const struct wish *wish, unsigned set, const struct company *company)
{
    unsigned carriers = 0;
    for (size_t i = 0; i < company->count; i++)
        carriers |= company->at[i].wish->tag == wish->near ? company->at[i].nodes : 0;
    return wish->near == NONE || (!carriers && wish->tag == wish->near) ||
           !(set & ~around(wish->near_level, carriers));
}

static bool has_a_way(const struct wish *wish, const struct company *company)
{
    for (unsigned set = 1; set < 1U << site.nodes; set++)
        if (can_join(wish, set, *company) && is_near(wish, set, company))
            return true;
    return false;
}

static bool plainly_starts(const struct wish *wish)
{
    struct company company = company_of(NULL);
    return has_a_way(wish, &company);
}

static bool is_plainly_possible(const struct wish *wish)
{
    for (unsigned set = 1; set < 1U << site.nodes; set++)
        if (can_join(wish, set, (struct company){0}))
            return true;
    return false;
}

/* ---- Trials ---- */

/* Enqueues a random job, or returns NULL if it is refused, as it must be if it can never run. */
static struct test_job *offer(const char *more)
{
    struct wish wish = random_wish();
    const char *options = options_for(&wish), *refused = refusal("%s", options);
    vec_push(&wishes, wish);
    if (!*refused != is_plainly_possible(&wish))
        fail_msg("%s: '%s'", options, refused);
    if (*refused)
        return NULL;
    vec_push(&wishes, wish);
    return enqueue("%s %s", options, more);
}

static void check_start(const struct test_job *job)
{
    const struct wish *wish = &wishes.at[job->job.id - 1];
    struct company company = company_of(job);
    if (!can_join(wish, set_of(job), company) || !is_near(wish, set_of(job), &company))
        fail_msg("job %u (%s) may not run on %s", job->job.id, options_for(wish), nodes_of(job));
}

TEST(a_job_starts_just_when_an_exhaustive_search_finds_a_way)
{
    unsigned started = 0, waited = 0;
    for (uint64_t seed = 1; seed <= SOME_SEEDS(300); seed++) {
        random_seed(seed);
        given_random_site("");
        world.on_start = check_start;
        for (int i = 0; i < 16; i++) {
            struct test_job *job = offer("-t10");
            if (!job)
                continue;
            bool fits = plainly_starts(&vec_last(&wishes));
            run_pass();
            if (is_running(job) != fits)
                fail_msg("seed %ju: %s", (uintmax_t)seed, options_for(&vec_last(&wishes)));
            started += fits;
            waited += !fits;
            if (!fits || one_in(3))
                finish(job);
        }
    }
    assert_true(started > SOME_SEEDS(1000) && waited > SOME_SEEDS(1000));
    vec_free(&wishes);
}

/* With --ntasks alone, on nodes that earlier jobs have left uneven. */
static bool tasks_have_a_way(const struct wish *wish, unsigned tasks)
{
    struct company company = company_of(NULL);
    for (unsigned set = 1; set < 1U << site.nodes; set++) {
        unsigned room = CPUS * count(set);
        for (size_t i = 0; i < company.count; i++)
            room -= count(set & company.at[i].nodes) * company.at[i].wish->cpus;
        if (room >= tasks && count(set) <= tasks && can_join(wish, set, company))
            return true;
    }
    return false;
}

TEST(tasks_find_nodes_whose_uplinks_carry_them_if_there_are_any)
{
    unsigned started = 0, waited = 0;
    for (uint64_t seed = 1; seed <= SOME_SEEDS(600); seed++) {
        random_seed(seed);
        given_random_site("");
        for (int i = 0; i < 4; i++) {
            struct test_job *job = offer("-t10");
            run_pass();
            if (job && !is_running(job))
                finish(job);
        }
        struct wish wish = {1,           MOST_NODES,   .cpus = 1,    .rate = random_between(1, 3),
                            .tag = NONE, .near = NONE, .apart = NONE};
        unsigned tasks = random_between(3, 12);
        bool fits = tasks_have_a_way(&wish, tasks);
        const char *options = arena_printf(&world.arena, "-n%u --bandwidth=%uG", tasks, wish.rate);
        struct test_job *job = *refusal("%s", options) ? NULL : submit("%s", options);
        if ((job && is_running(job)) != fits)
            fail_msg("seed %ju: %s", (uintmax_t)seed, options);
        assert_true(!fits || can_join(&wish, set_of(job), company_of(job)));
        started += fits;
        waited += !fits;
    }
    assert_true(started > SOME_SEEDS(100) && waited > SOME_SEEDS(100));
    vec_free(&wishes);
}

/* With all gone that it may preempt: those of the low tier that it is not to be near. */
static bool plainly_preempts(const struct wish *wish)
{
    struct company staying = {0};
    for (size_t i = 0; i < world.jobs.count; i++) {
        const struct test_job *job = world.jobs.at[i];
        if (is_running(job) && (job->job.allocation->partitions.at[0]->priority_tier > 1 ||
                                (wish->near != NONE && wishes.at[i].tag == wish->near))) {
            staying.at[staying.count].wish = &wishes.at[i];
            staying.at[staying.count++].nodes = set_of(job);
        }
    }
    return has_a_way(wish, &staying);
}

TEST(a_job_preempts_just_when_an_exhaustive_search_finds_a_way)
{
    unsigned preemptors = 0;
    for (uint64_t seed = 1; seed <= SOME_SEEDS(300); seed++) {
        random_seed(seed);
        given_random_site("PreemptType=preempt/partition_prio\nPreemptMode=CANCEL\n"
                          "PartitionName=low Nodes=ALL Default=YES PriorityTier=1\n"
                          "PartitionName=high Nodes=ALL PriorityTier=2 PreemptMode=OFF\n");
        world.on_start = check_start;
        for (int i = 0; i < 24; i++) {
            bool is_high = i % 6 == 5;
            struct test_job *job = offer(is_high ? "-p high -t10" : "-t10");
            if (!job)
                continue;
            bool is_free = plainly_starts(&vec_last(&wishes));
            bool fits = is_high ? plainly_preempts(&vec_last(&wishes)) : is_free;
            run_pass();
            if (is_running(job) != fits)
                fail_msg("seed %ju: %s", (uintmax_t)seed, options_for(&vec_last(&wishes)));
            vec_each (other, &world.jobs)
                assert_false((*other)->preempted_by == job->job.id && (is_free || !fits));
            preemptors += fits && !is_free;
            if (!fits)
                finish(job);
        }
    }
    assert_true(preemptors > SOME_SEEDS(200));
    vec_free(&wishes);
}

/* With no booking to hold it back, a job that waits must have no way to start. */
static void check_none_sleeps(uint64_t seed)
{
    const struct sched *sched = world.sched;
    if (sched->plan.bookings.count || sched->policy->planning == PLAN_NOTHING)
        return;
    vec_each (job, &world.jobs)
        if (!(*job)->ended && sched_pledged(&(*job)->job))
            return;
    vec_each (job, &world.jobs)
        if (!(*job)->ended && !is_running(*job) && plainly_starts(&wishes.at[(*job)->job.id - 1]))
            fail_msg("seed %ju: job %u could start", (uintmax_t)seed, (*job)->job.id);
}

/* Returns how many jobs were preempted. */
static unsigned run_trial(uint64_t seed, const char *policy, bool preempts)
{
    random_seed(seed);
    char *settings = xasprintf(
        "SchedulerPolicy=%s\n%s"
        "PartitionName=low Nodes=ALL Default=YES PriorityTier=1 GraceTime=%u\n"
        "PartitionName=high Nodes=ALL PriorityTier=2 PreemptMode=OFF\n",
        policy, preempts ? "PreemptType=preempt/partition_prio\nPreemptMode=CANCEL\n" : "",
        random_between(0, 1) * 90);
    given_random_site(settings);
    free(settings);
    world.on_start = check_start;
    for (int i = 0; i < 40; i++) {
        uint32_t minutes = random_between(1, 20);
        struct test_job *job =
            offer(arena_printf(&world.arena, "-t%u -p %s", minutes, one_in(4) ? "high" : "low"));
        if (job && one_in(2))
            job->run_time = random_between(1, minutes * MINUTE);
        run_until(world.now + random_between(0, 3 * MINUTE));
        check_none_sleeps(seed);
    }
    run_until(world.now + DAY);
    check_none_sleeps(seed);
    unsigned preempted = 0;
    vec_each (job, &world.jobs) {
        preempted += (*job)->preempted_by != 0;
        if (!(*job)->ended && plainly_starts(&wishes.at[(*job)->job.id - 1]) &&
            world.sched->policy->planning != PLAN_NOTHING)
            fail_msg("seed %ju: job %u never ran", (uintmax_t)seed, (*job)->job.id);
    }
    return preempted;
}

TEST(no_start_breaks_a_rule_or_a_capacity_and_no_job_is_forgotten)
{
    static const char *const policies[] = {"adaptive", "easy", "conservative", "fcfs"};
    unsigned preempted = 0;
    for (uint64_t seed = 1; seed <= SOME_SEEDS(240); seed++)
        preempted += run_trial(seed, policies[seed % 4], seed / 4 % 2);
    assert_true(preempted > SOME_SEEDS(100));
    vec_free(&wishes);
}
