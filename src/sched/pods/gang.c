#include "sched/pods/gang.h"

#include "model/message.h"
#include "sched/scheduler.h"

enum {
    PATIENCE = 10 * MINUTE
};

/* ---- Reading ---- */

const JobSpec *gang_plain_spec(const JobSpec *spec, const struct cluster *cluster,
                               struct arena *arena)
{
    JobSpec *plain = arena_memdup(arena, spec, sizeof *spec);
    plain->parts = ARENA_ARRAY(arena, Part *, spec->n_parts);
    for (size_t i = 0; i < spec->n_parts; i++) {
        const PodPart *given = spec->parts[i]->pods;
        PodPart *pods = arena_memdup(arena, given, sizeof *given);
        pods->members = ARENA_ARRAY(arena, PodLabels *, given->n_members);
        for (size_t k = 0; k < given->n_members; k++) {
            struct pod_labels all = {given->members[k]->all, given->members[k]->n_all};
            PodLabels read = mirror_read_labels(cluster->mirror, all, arena);
            pods->members[k] = arena_memdup(arena, &read, sizeof read);
        }
        plain->parts[i] = arena_memdup(arena, spec->parts[i], sizeof(Part));
        plain->parts[i]->pods = pods;
    }
    return plain;
}

static void note_by_node(uint32_t **figures, const struct cluster *cluster, size_t node,
                         uint32_t figure)
{
    if (figure && !*figures)
        *figures = NEW_ARRAY(uint32_t, cluster->nodes.count);
    if (figure)
        (*figures)[node] = figure;
}

/* A node must have the key of every constraint that is as hard as this one. */
static bool has_keys(const struct pod_role *role, bool is_soft, size_t node)
{
    vec_each (spread, &role->spreads)
        if (spread->rule->is_soft == is_soft && !spread->level->of_node[node])
            return false;
    return true;
}

static void survey_node(const struct gang *gang, struct pod_role *role, const struct node *node)
{
    const struct cluster *cluster = gang->land->cluster;
    bool is_wanted = pod_wants_node(role->rules, node->mirrored);
    bool is_tolerated = !pod_barring_taint(role->rules, node->mirrored);
    vec_each (spread, &role->spreads) {
        const PodSpread *rule = spread->rule;
        if (has_keys(role, rule->is_soft, node->index) &&
            (is_wanted || rule->ignores_node_affinity) && (is_tolerated || !rule->honours_taints)) {
            bitset_add(&spread->nodes, node->index);
            bitset_add(&spread->domains, spread->level->of_node[node->index]);
        }
    }
    if (!is_wanted || !is_tolerated || !has_keys(role, false, node->index) ||
        (gang->within && !gang->within->of_node[node->index]))
        return;
    bitset_add(&role->nodes, node->index);
    note_by_node(&role->liking, cluster, node->index,
                 pod_liking_for_node(role->rules, node->mirrored));
    note_by_node(&role->soft_taints, cluster, node->index,
                 pod_count_soft_taints(role->rules, node->mirrored));
}

static void read_members(struct gang *gang, struct pod_role *role, const PodPart *part)
{
    PodLook pod = POD_LOOK__INIT;
    pod.namespace_name = part->namespace_name;
    pod.terms = part->rules->terms;
    pod.n_terms = part->rules->n_terms;
    pod.ports = part->rules->ports;
    pod.n_ports = part->rules->n_ports;
    for (size_t i = 0; i < part->n_members; i++) {
        pod.labels = part->members[i]->all;
        pod.n_labels = part->members[i]->n_all;
        vec_push(&role->members, look_intern(gang->land, &pod));
        gang->shuns |= vec_last(&role->members)->shuns;
    }
    gang->size += part->n_members;
}

static void read_role(struct gang *gang, const PodPart *part)
{
    const PodRules *rules = message_copy(&gang->arena, part->rules);
    struct pod_role role = {.rules = rules, .has_rules = rules->n_ports};
    read_members(gang, &role, part);
    for (size_t i = 0; i < rules->n_terms; i++)
        role.has_rules |= !rules->terms[i]->weight;
    for (size_t i = 0; i < rules->n_spreads; i++) {
        const PodSpread *rule = rules->spreads[i];
        vec_push(&role.spreads, (struct role_spread){
                                    .rule = rule,
                                    .level = pod_level_of(gang->land, rule->topology_key),
                                });
        role.has_rules |= !rule->is_soft;
    }
    vec_each (node, &gang->land->cluster->nodes)
        if ((*node)->mirrored && !(*node)->mirrored->is_gone)
            survey_node(gang, &role, *node);
    gang->has_rules |= role.has_rules;
    gang->never_preempts |= rules->never_preempts;
    vec_push(&gang->roles, role);
}

static int32_t priority_of(const JobSpec *spec)
{
    int32_t lowest = INT32_MAX;
    for (size_t i = 0; i < spec->n_parts; i++)
        lowest = MIN(lowest, spec->parts[i]->pods->rules->priority);
    return lowest;
}

struct ties *gang_read(struct podland *land, const JobSpec *spec)
{
    struct gang *gang = NEW(struct gang);
    const char *within = spec->parts[0]->pods->within;
    gang->land = land;
    gang->within = *within ? pod_level_of(land, within) : NULL;
    gang->priority = priority_of(spec);
    for (size_t i = 0; i < spec->n_parts; i++)
        read_role(gang, spec->parts[i]->pods);
    land->listeners += gang->has_rules;

    struct ties *ties = NEW(struct ties);
    ties->gang = gang;
    ties->concerns = CONCERN_SHUNNERS | (gang->has_rules ? CONCERN_ALL_PODS : 0);
    return ties;
}

void gang_destroy(struct gang *gang)
{
    if (!gang)
        return;
    vec_each (role, &gang->roles) {
        vec_each (member, &role->members)
            look_release(*member);
        vec_each (spread, &role->spreads) {
            bitset_free(&spread->nodes);
            bitset_free(&spread->domains);
        }
        vec_free(&role->members);
        vec_free(&role->spreads);
        bitset_free(&role->nodes);
        free(role->liking);
        free(role->soft_taints);
    }
    gang->land->listeners -= gang->has_rules;
    vec_free(&gang->roles);
    arena_free(&gang->arena);
    free(gang->verdict);
    free(gang);
}

void gang_equip(const struct gang *gang, const Part *part, struct shape *shape)
{
    shape->is_of_pods = true;
    shape->cpu_milli_per_task = (amount)MIN(part->cpu_milli_per_task, (uint64_t)PLENTY);
    shape->cpus_per_gpu = 0;
    shape->memory = (struct memory_rule){
        part->memory_mib ? PART__MEMORY_PER__NODE : PART__MEMORY_PER__CPU, part->memory_mib};
    shape->memory_is_default = shape->exclusive = false;
    bitset_copy(&shape->allowed, &gang->roles.at[shape->part].nodes);
}

void gang_note_priority(struct sched *sched, const JobSpec *spec)
{
    struct podland *land = podland_of(&sched->fleet);
    int32_t priority = priority_of(spec);
    bool is_lowest = priority < land->lowest_priority;
    land->lowest_priority = MIN(land->lowest_priority, priority);
    land->highest_priority = MAX(land->highest_priority, priority);
    if (land->lowest_priority < land->highest_priority && (is_lowest || !sched->preemption))
        preempt_reconsider(sched);
}

/* Most pods have no time limit, and room that is kept until one of those ends may stay idle for
 * good. That is worth it for a group, and for a lone pod once others have long been passing it. */
seconds gang_booking_horizon(const struct gang *gang, const struct job *job, seconds now)
{
    return gang->size > 1 || now - job->eligible_time >= PATIENCE ? NEVER : now + FARTHEST_IN_SIGHT;
}

/* ---- One against another ---- */

concern_set pods_news(const struct podland *land, int sign, bool shuns)
{
    return (land->listeners ? CONCERN_ALL_PODS : 0) | (sign < 0 && shuns ? CONCERN_SHUNNERS : 0);
}

static bool requires(const struct look *owner, bool is_anti, const struct look *other)
{
    for (size_t i = 0; i < owner->pod->n_terms; i++) {
        const PodTerm *term = owner->pod->terms[i];
        if (!term->weight && term->is_anti == is_anti && look_selects(owner, term, other))
            return true;
    }
    return false;
}

static bool any_role(const struct gang *gang, const struct gang *other,
                     bool (*holds)(const struct pod_role *, const struct look *))
{
    vec_each (role, &gang->roles)
        vec_each (theirs, &other->roles)
            vec_each (member, &theirs->members)
                if (holds(role, *member))
                    return true;
    return false;
}

static bool shuns(const struct pod_role *role, const struct look *other)
{
    return requires(role->members.at[0], true, other);
}

static bool minds(const struct pod_role *role, const struct look *other)
{
    const struct look *own = role->members.at[0];
    vec_each (spread, &role->spreads)
        if (!spread->rule->is_soft && look_counts(own, spread->rule, other))
            return true;
    return shuns(role, other) || pod_ports_clash(own->pod, other->pod);
}

static bool needs(const struct pod_role *role, const struct look *other)
{
    return requires(role->members.at[0], false, other);
}

bool gang_is_hindered_by(const struct gang *gang, const struct gang *other)
{
    return (gang->has_rules && any_role(gang, other, minds)) ||
           (other->shuns && any_role(other, gang, shuns));
}

bool gang_leans_on(const struct gang *gang, const struct gang *other)
{
    return gang->has_rules && any_role(gang, other, needs);
}
