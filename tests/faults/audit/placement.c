/* Where a job may start: it has all that it asked for, nothing that another has, and its hard rules
 * are met. */
#include "audit/audit.h"
#include "describe.h"

#define ALL_NODES ((1U << NODES) - 1)
#define FIRST_ZONE ((1U << ZONE_NODES) - 1)

static node_mask nodes_of_part(const JobRecord *job, size_t part)
{
    node_mask nodes = 0;
    for (size_t i = 0; i < job->n_grants; i++)
        if (job->grants[i]->part == part)
            nodes |= 1U << node_named(job->grants[i]->node);
    return nodes;
}

static int domain_size(const char *level)
{
    return text_equal(level, "zone") ? ZONE_NODES : text_equal(level, "rack") ? RACK_NODES : 1;
}

/* The nodes that share a domain with any of these. */
static node_mask around(const char *level, node_mask nodes)
{
    int size = domain_size(level);
    node_mask found = 0;
    for (node_mask domain = (1U << size) - 1; domain & ALL_NODES; domain <<= size)
        found |= nodes & domain ? domain : 0;
    return found;
}

static bool are_among(node_mask some, node_mask all)
{
    return !(some & ~all);
}

/* ---- Resources ---- */

static void check_capacity(struct world *world, const struct start *start)
{
    struct load loads[NODES] = {0};
    vec_each (other, &world->audit->holding) {
        const JobRecord *job = (*other)->record;
        for (size_t i = 0; (*other)->nodes & start->life->nodes && i < job->n_grants; i++) {
            const char *lack = load_add(&loads[node_named(job->grants[i]->node)], job->grants[i]);
            EXPECT(world, !lack, "%s of %s is given twice: %s, and %s", lack, job->grants[i]->node,
                   job_text(world, start->job), job_text(world, job));
        }
    }
}

static void check_amounts(struct world *world, const struct start *start, size_t index)
{
    const Part *part = start->spec->parts[index];
    const DeviceAsk *gpus = part->n_devices ? part->devices[0] : NULL;
    bool is_exclusive = part->sharing == PART__SHARING__EXCLUSIVE;
    uint64_t nodes = 0, tasks = 0, gpu_milli = 0;
    for (size_t i = 0; i < start->job->n_grants; i++) {
        const NodeGrant *grant = start->job->grants[i];
        if (grant->part != index)
            continue;
        nodes++;
        tasks += grant->tasks;
        EXPECT_START(world, start,
                     grant->cpu_milli >= grant->tasks * part->cpu_milli_per_task &&
                         grant->memory_mib >= part->memory_mib &&
                         grant->bandwidth >= part->bandwidth &&
                         (!is_exclusive || grant->cpu_milli == NODE_CPUS * 1000),
                     "with too little of a node");
        for (size_t k = 0; gpus && k < grant->n_devices; k++)
            if (!*gpus->type || text_equal(gpus->type, grant->devices[k]->type))
                gpu_milli += grant->devices[k]->milli;
    }
    EXPECT_START(world, start,
                 nodes >= MAX(part->min_nodes, 1) &&
                     (!part->max_nodes || nodes <= part->max_nodes) && tasks >= part->tasks,
                 "with the wrong count of nodes or tasks");
    if (!gpus)
        return;
    uint64_t times = gpus->per == DEVICE_ASK__PER__NODE   ? nodes
                     : gpus->per == DEVICE_ASK__PER__TASK ? tasks
                                                          : 1;
    EXPECT_START(world, start, gpu_milli >= gpus->milli * times, "with too few GPUs");
}

/* ---- Rules ---- */

static bool is_related(const struct start *start, const JobRecord *other)
{
    return other->id != start->job->id && text_equal(other->account, start->job->account);
}

static node_mask nodes_with_tag(const struct world *world, const JobRecord *job, const char *tag)
{
    const JobSpec *spec = audit_submission_of(world, job->id)->spec;
    node_mask nodes = 0;
    for (size_t part = 0; part < spec->n_parts; part++)
        if (text_list_has(spec->parts[part]->tags, tag))
            nodes |= nodes_of_part(job, part);
    return nodes;
}

static node_mask carriers(const struct world *world, const struct start *start, const char *tag)
{
    node_mask nodes = 0;
    vec_each (other, &world->audit->holding)
        if (is_related(start, (*other)->record))
            nodes |= nodes_with_tag(world, (*other)->record, tag);
    return nodes;
}

/* The job that it is near may have ended since. */
static bool is_near(const struct world *world, const struct start *start, const Rule *rule,
                    node_mask nodes)
{
    node_mask tagged = carriers(world, start, rule->tag);
    for (size_t i = 0; i < start->batch->n_jobs; i++)
        if (is_related(start, start->batch->jobs[i]))
            tagged |= nodes_with_tag(world, start->batch->jobs[i], rule->tag);
    return nodes_with_tag(world, start->job, rule->tag) ||
           are_among(nodes, around(rule->level, tagged));
}

/* Domains that the job has no part in may not have been open to it. */
static bool is_even(const JobRecord *job, size_t part, const Rule *rule)
{
    uint32_t workers[NODES] = {0}, least = UINT32_MAX, most = 0;
    for (size_t i = 0; i < job->n_grants; i++)
        if (job->grants[i]->part == part)
            workers[node_named(job->grants[i]->node) / domain_size(rule->level)] +=
                job->grants[i]->tasks;
    for (int domain = 0; domain < NODES; domain++) {
        least = workers[domain] ? MIN(least, workers[domain]) : least;
        most = MAX(most, workers[domain]);
    }
    return most - least <= MAX(rule->skew, 1);
}

/* A service's --within binds all its replicas that run. */
static node_mask nodes_of_fellows(const struct world *world, const struct start *start)
{
    node_mask nodes = 0;
    vec_each (other, &world->audit->holding)
        if (start->spec->replicas && (*other)->submission == start->life->submission &&
            !(*other)->record->completing)
            nodes |= (*other)->nodes;
    return start->job->completing || start->job->end_time ? 0 : nodes;
}

static bool keeps(const struct world *world, const struct start *start, size_t part,
                  const Rule *rule)
{
    node_mask nodes = nodes_of_part(start->job, part);
    switch (rule->kind) {
    case RULE__KIND__WITHIN:
        return are_among(nodes | nodes_of_fellows(world, start),
                         around(rule->level, nodes & -nodes));
    case RULE__KIND__ACROSS:
        return start->spec->replicas || is_even(start->job, part, rule);
    case RULE__KIND__NEAR:
        return is_near(world, start, rule, nodes);
    default:
        return start->job->end_time ||
               !(nodes & around(rule->level, carriers(world, start, rule->tag)));
    }
}

/* --apart binds both ways. */
static bool is_shunned(const struct world *world, const struct start *start)
{
    vec_each (other, &world->audit->holding) {
        const JobSpec *spec = (*other)->submission->spec;
        for (size_t part = 0; is_related(start, (*other)->record) && part < spec->n_parts; part++) {
            for (size_t i = 0; i < spec->parts[part]->n_rules; i++) {
                const Rule *rule = spec->parts[part]->rules[i];
                if (rule->kind == RULE__KIND__APART &&
                    nodes_with_tag(world, start->job, rule->tag) &
                        around(rule->level, nodes_of_part((*other)->record, part)))
                    return true;
            }
        }
    }
    return false;
}

/* The workload has one constraint, one list to exclude and one volume. */
static node_mask nodes_allowed(const Part *part)
{
    return (*part->constraint ? ALL_NODES & ~FIRST_ZONE : ALL_NODES) &
           (*part->exclude ? ALL_NODES & ~3U : ALL_NODES) &
           (part->n_volumes ? FIRST_ZONE : ALL_NODES);
}

static void check_rules(struct world *world, const struct start *start, size_t index)
{
    const Part *part = start->spec->parts[index];
    const char *partition = start->job->parts[index]->partitions;
    node_mask nodes = nodes_of_part(start->job, index);
    EXPECT_START(world, start,
                 (!*part->partitions || text_list_has(part->partitions, partition)) &&
                     are_among(nodes, partition_nodes(partition)),
                 "outside its partitions");
    EXPECT_START(world, start, are_among(nodes, nodes_allowed(part)),
                 "on a node that it ruled out");
    for (size_t i = 0; i < part->n_rules; i++)
        EXPECT_START(world, start,
                     part->rules[i]->soft || keeps(world, start, index, part->rules[i]),
                     TEXT(world, "against its --%s",
                          enum_text(world, &rule__kind__descriptor, part->rules[i]->kind)));
}

void audit_placement(struct world *world, const struct start *start)
{
    for (size_t part = 0; part < start->spec->n_parts; part++) {
        check_amounts(world, start, part);
        check_rules(world, start, part);
    }
    if (start->job->end_time)
        return;
    check_capacity(world, start);
    EXPECT_START(world, start, !is_shunned(world, start), "against another job's --apart");
}
