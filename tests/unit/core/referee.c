#include "referee.h"

#include "base/text.h"
#include "model/rule.h"

#define GBIT UINT64_C(1000000000)

enum {
    NODE_CPUS = 8,
    ANY_PART = -1,
};

/* Nodes, domains, CPUs and GPUs are few enough for a bit each. */
typedef uint32_t mask;

int referee_domain(const struct referee *referee, const char *level, int node)
{
    if (text_equal(level, "rack"))
        return referee->racks[node];
    return node / (text_equal(level, "zone") ? 4 : text_equal(level, "switch") ? 3 : 1);
}

static int node_of(const NodeGrant *grant)
{
    return (int)strtol(grant->node + 1, NULL, 10);
}

static const JobSpec *spec_of(const struct referee *referee, const JobRecord *job)
{
    return MESSAGE_UNPACK(&referee->yard->arena, job_spec, job->spec.data, job->spec.len);
}

static mask nodes_of(const JobRecord *job, int part)
{
    mask nodes = 0;
    for (size_t i = 0; i < job->n_grants; i++)
        if (part == ANY_PART || job->grants[i]->part == (uint32_t)part)
            nodes |= 1U << node_of(job->grants[i]);
    return nodes;
}

/* The nodes that share a domain with any of these. */
static mask around(const struct referee *referee, const char *level, mask nodes)
{
    mask found = 0;
    for (int a = 0; a < NODES; a++)
        for (int b = 0; nodes >> a & 1 && b < NODES; b++)
            if (referee_domain(referee, level, a) != NO_DOMAIN &&
                referee_domain(referee, level, a) == referee_domain(referee, level, b))
                found |= 1U << b;
    return found;
}

static bool are_among(mask some, mask all)
{
    return !(some & ~all);
}

/* ---- Within a node ---- */

static mask cpus_of(const NodeGrant *grant)
{
    struct bitset ids = {0};
    mask cpus = 0;
    bitset_parse(&ids, grant->cpu_ids, NODE_CPUS);
    bitset_each (cpu, &ids)
        cpus |= 1U << cpu;
    bitset_free(&ids);
    return cpus;
}

static mask gpus_of(const NodeGrant *grant)
{
    mask gpus = 0;
    for (size_t i = 0; i < grant->n_devices; i++)
        gpus |= 1U << grant->devices[i]->number;
    return gpus;
}

static bool is_in_one_cell(const NodeGrant *grant, const char *level)
{
    mask cpus = cpus_of(grant), gpus = gpus_of(grant);
    if (text_equal(level, "island") && !gpus)
        return true;
    if (text_equal(level, "island") && node_of(grant) % 2)
        return are_among(gpus, 0x5) || are_among(gpus, 0xa);
    return (are_among(cpus, 0x0f) && are_among(gpus, 0x3)) ||
           (are_among(cpus, 0xf0) && are_among(gpus, 0xc));
}

static bool overfills(const struct referee *referee, const NodeGrant *own)
{
    uint64_t bandwidth = 0, gpu_milli[4] = {0};
    bool shares = false;
    vec_each (job, &referee->yard->running) {
        for (size_t i = 0; i < (*job)->n_grants; i++) {
            const NodeGrant *grant = (*job)->grants[i];
            if (node_of(grant) != node_of(own))
                continue;
            bandwidth += grant->bandwidth;
            shares |= grant != own && cpus_of(grant) & cpus_of(own);
            for (size_t k = 0; k < grant->n_devices; k++)
                shares |= (gpu_milli[grant->devices[k]->number] += grant->devices[k]->milli) > 1000;
        }
    }
    return shares || bandwidth > NODE_GBITS * GBIT;
}

/* ---- Traffic ---- */

static uint64_t crossing(const struct referee *referee, const JobRecord *job, int rack)
{
    uint64_t sides[2] = {0};
    for (size_t i = 0; i < job->n_grants; i++)
        sides[referee->racks[node_of(job->grants[i])] == rack] += job->grants[i]->bandwidth;
    return MIN(sides[0], sides[1]);
}

static uint64_t reading(const struct referee *referee, const JobRecord *job)
{
    const JobSpec *spec = spec_of(referee, job);
    uint64_t rate = 0;
    for (size_t i = 0; i < job->n_grants; i++)
        if (spec->parts[job->grants[i]->part]->n_volumes)
            rate += spec->parts[job->grants[i]->part]->volumes[0]->bandwidth;
    return rate;
}

static const char *judge_traffic(const struct referee *referee, const JobRecord *job)
{
    for (int rack = 0; rack < NODES; rack++) {
        uint64_t rate = 0;
        vec_each (other, &referee->yard->running)
            rate += crossing(referee, *other, rack);
        if (crossing(referee, job, rack) && rate > UPLINK_GBITS * GBIT)
            return "an uplink";
    }
    if (!reading(referee, job))
        return NULL;
    uint64_t rate = 0;
    vec_each (other, &referee->yard->running)
        rate += reading(referee, *other);
    return rate > VOLUME_GBITS * GBIT ? "the volume's bandwidth" : NULL;
}

/* ---- Rules ---- */

static bool are_related(const JobRecord *a, const JobRecord *b)
{
    return a != b && text_equal(a->account, b->account) && (*a->account || a->uid == b->uid);
}

/* A job that starts just after this one owes nothing to its --prefer-apart. */
static mask carriers(const struct referee *referee, const JobRecord *job, const Rule *rule)
{
    mask nodes = 0;
    vec_each (other, &referee->yard->running) {
        const JobSpec *spec = are_related(job, *other) ? spec_of(referee, *other) : NULL;
        if (rule->kind == RULE__KIND__APART && (*other)->start_time == job->start_time &&
            (rule->soft || job->attempt))
            continue;
        for (size_t part = 0; spec && part < spec->n_parts; part++)
            if (text_list_has(spec->parts[part]->tags, rule->tag))
                nodes |= nodes_of(*other, (int)part);
    }
    return nodes;
}

/* A soft rule is met too, unless the job says that it is not. */
static bool is_in_force(const struct referee *referee, const JobRecord *job, const Rule *rule)
{
    struct buf name = {0};
    rule_format(rule, &name);
    return !strstr(job->relaxed, arena_take(&referee->yard->arena, &name)) ||
           !(rule->soft || (job->attempt && spec_of(referee, job)->relax_on_failure));
}

static bool is_shunned(const struct referee *referee, const JobRecord *job, const Part *own,
                       mask nodes)
{
    vec_each (other, &referee->yard->running) {
        const JobSpec *spec = are_related(job, *other) ? spec_of(referee, *other) : NULL;
        for (size_t part = 0; spec && part < spec->n_parts; part++) {
            for (size_t i = 0; i < spec->parts[part]->n_rules; i++) {
                const Rule *rule = spec->parts[part]->rules[i];
                mask its = nodes_of(*other, (int)part);
                if (rule->kind == RULE__KIND__APART && !rule->soft &&
                    !((*other)->attempt && spec->relax_on_failure) &&
                    text_list_has(own->tags, rule->tag) &&
                    nodes & (its | around(referee, rule->level, its)))
                    return true;
            }
        }
    }
    return false;
}

/* Domains that the job has no part in may not count, so they are left out. */
static bool is_even(const struct referee *referee, const JobRecord *job, int part, const Rule *rule)
{
    uint32_t workers[NODES] = {0}, least = UINT32_MAX, most = 0;
    for (size_t i = 0; i < job->n_grants; i++) {
        int domain = referee_domain(referee, rule->level, node_of(job->grants[i]));
        if (job->grants[i]->part != (uint32_t)part)
            continue;
        if (domain == NO_DOMAIN)
            return false;
        workers[domain] += job->grants[i]->tasks;
    }
    for (int domain = 0; domain < NODES; domain++) {
        least = workers[domain] ? MIN(least, workers[domain]) : least;
        most = MAX(most, workers[domain]);
    }
    return most - least <= MAX(rule->skew, 1);
}

static bool keeps(const struct referee *referee, const JobRecord *job, int part, const Rule *rule)
{
    mask nodes = nodes_of(job, part), tagged = *rule->tag ? carriers(referee, job, rule) : 0;
    if (rule->kind == RULE__KIND__APART)
        return !(nodes & (tagged | around(referee, rule->level, tagged)));
    if (rule->kind == RULE__KIND__NEAR) {
        const JobSpec *spec = spec_of(referee, job);
        bool may_be_first = false;
        for (size_t i = 0; i < spec->n_parts; i++)
            may_be_first |= text_list_has(spec->parts[i]->tags, rule->tag);
        return may_be_first || are_among(nodes, around(referee, rule->level, tagged));
    }
    if (rule->kind == RULE__KIND__ACROSS)
        return is_even(referee, job, part, rule);
    if (!level_is_within_node(rule->level))
        return are_among(nodes, around(referee, rule->level, nodes & -nodes));
    for (size_t i = 0; i < job->n_grants; i++)
        if (job->grants[i]->part == (uint32_t)part && !is_in_one_cell(job->grants[i], rule->level))
            return false;
    return true;
}

/* Every zone can hold a replica that asks for no particular nodes. */
static bool group_keeps(const struct referee *referee, const JobRecord *job, const Rule *rule)
{
    const Part *part = spec_of(referee, job)->parts[0];
    uint32_t zones[NODES / 4] = {0}, own = (uint32_t)node_of(job->grants[0]) / 4;
    mask earlier = 0, others = 0;
    vec_each (other, &referee->yard->running) {
        if ((*other)->array_id != job->array_id || *other == job)
            continue;
        bool surely_counted = !(*other)->completing && (*other)->start_time < job->start_time;
        for (uint32_t zone = 0; zone < ARRAY_LEN(zones); zone++)
            zones[zone] +=
                nodes_of(*other, ANY_PART) >> 4 * zone & 0xf && (zone != own || surely_counted);
        earlier |= surely_counted ? nodes_of(*other, ANY_PART) : 0;
        others |= nodes_of(*other, ANY_PART);
    }
    if (rule->kind == RULE__KIND__WITHIN)
        return !around(referee, rule->level, earlier) ||
               are_among(nodes_of(job, ANY_PART), around(referee, rule->level, others));
    bool is_choosy = *part->constraint || *part->reservation || *part->nodelist || part->segment ||
                     part->n_volumes || part->n_rules > 1 || part->min_nodes > 1 ||
                     !text_equal(part->partitions, "main");
    return is_choosy || !text_equal(rule->level, "zone") ||
           zones[own] < MIN(zones[0], MIN(zones[1], zones[2])) + MAX(rule->skew, 1);
}

static const char *judge_part(const struct referee *referee, const JobRecord *job, int index)
{
    const JobSpec *spec = spec_of(referee, job);
    const Part *part = spec->parts[index];
    mask nodes = nodes_of(job, index);
    for (size_t i = 0; i < part->n_rules; i++) {
        const Rule *rule = part->rules[i];
        bool binds_group = spec->replicas && !*rule->tag && !level_is_within_node(rule->level);
        if (is_in_force(referee, job, rule) && !(binds_group && rule->soft) &&
            !(binds_group ? group_keeps(referee, job, rule) : keeps(referee, job, index, rule)))
            return rule_option(rule);
    }
    if (part->n_volumes && nodes >> VOLUME_NODES)
        return "the volume's nodes";
    for (int node = 0; node < NODES; node++)
        if (nodes >> node & 1 && text_equal(part->constraint, "!rack:r0") && !referee->racks[node])
            return "the constraint";
    return is_shunned(referee, job, part, nodes) ? "another job's --apart" : NULL;
}

const char *referee_judge(const struct referee *referee, const JobRecord *job)
{
    for (size_t i = 0; i < job->n_grants; i++)
        if (overfills(referee, job->grants[i]))
            return "a node's capacity";
    const char *broken = judge_traffic(referee, job);
    for (size_t part = 0; !broken && part < job->n_parts; part++)
        broken = judge_part(referee, job, (int)part);
    return broken;
}
