/* Counting replicas by domain, and the nodes that each rule then leaves open. */
#include "sched/replicas/state.h"

#include "base/text.h"
#include "model/message.h"
#include "model/rule.h"
#include "sched/scheduler.h"

/* ---- The rules of the group, and those of one replica ---- */

bool rule_binds_replicas(const Rule *rule)
{
    return (rule->kind == RULE__KIND__WITHIN || rule->kind == RULE__KIND__ACROSS) &&
           !level_is_within_node(rule->level);
}

bool spread_is_ruled(const JobSpec *spec)
{
    const Part *part = spec->parts[0];
    for (size_t i = 0; spec->replicas && i < part->n_rules; i++)
        if (rule_binds_replicas(part->rules[i]) || spec->relax_on_failure)
            return true;
    return false;
}

static JobSpec *copy_without_rules(const JobSpec *spec, struct arena *arena)
{
    JobSpec *copy = arena_memdup(arena, spec, sizeof *spec);
    copy->replicas = 0;
    copy->parts = ARENA_ARRAY(arena, Part *, spec->n_parts);
    memcpy(copy->parts, spec->parts, spec->n_parts * sizeof(Part *));
    copy->parts[0] = arena_memdup(arena, spec->parts[0], sizeof(Part));
    copy->parts[0]->rules = NULL;
    copy->parts[0]->n_rules = 0;
    return copy;
}

static bool is_kept_within(const Part *part, const char *level)
{
    for (size_t i = 0; i < part->n_rules; i++)
        if (part->rules[i]->kind == RULE__KIND__WITHIN && !part->rules[i]->soft &&
            text_equal(part->rules[i]->level, level))
            return true;
    return false;
}

/* A replica that lay across two zones would be lost with either, so each is kept within one. */
JobSpec *spread_lone_spec(const JobSpec *spec, struct arena *arena)
{
    JobSpec *lone = copy_without_rules(spec, arena);
    const Part *part = spec->parts[0];
    for (size_t i = 0; i < part->n_rules; i++) {
        Rule *rule = part->rules[i];
        if (rule->kind == RULE__KIND__ACROSS && rule_binds_replicas(rule)) {
            if (rule->soft || text_equal(rule->level, LEVEL_HOST) ||
                is_kept_within(part, rule->level))
                continue;
            rule = MESSAGE_NEW(arena, rule);
            rule->kind = RULE__KIND__WITHIN;
            rule->level = part->rules[i]->level;
        }
        MESSAGE_APPEND(arena, lone->parts[0], rules, rule);
    }
    return lone;
}

static JobSpec *ideal_spec(const JobSpec *lone, struct arena *arena)
{
    JobSpec *ideal = copy_without_rules(lone, arena);
    const Part *part = lone->parts[0];
    for (size_t i = 0; i < part->n_rules; i++)
        if (!part->rules[i]->soft && part->rules[i]->kind != RULE__KIND__NEAR)
            MESSAGE_APPEND(arena, ideal->parts[0], rules, part->rules[i]);
    return ideal;
}

/* ---- Making one ---- */

void domain_add_nodes(const struct domain *domain, struct bitset *nodes)
{
    vec_each (node, &domain->nodes)
        bitset_add(nodes, *node);
}

bool domain_has_any(const struct domain *domain, const struct bitset *nodes)
{
    vec_each (node, &domain->nodes)
        if (bitset_has(nodes, *node))
            return true;
    return false;
}

struct sketch *spread_idle(struct spread *spread)
{
    if (!spread->idle)
        spread->idle = sketch_idle(spread->sched);
    return spread->idle;
}

static void find_eligible(struct spread *spread)
{
    const struct demand *first = spread->ideal.ticket->request->demands.at[0];
    vec_each (demand, &spread->ideal.ticket->request->demands)
        vec_each (shape, &(*demand)->shapes)
            bitset_unite(&spread->eligible, &shape->eligible);
    if (first->enclave)
        bitset_intersect(&spread->eligible, &first->enclave->reservation.nodes);
}

/* A replica may lie on several hosts, so any host that can take some of one is viable. */
static void find_viable(struct spread *spread, struct spread_rule *rule)
{
    bool is_host = text_equal(rule->level->name, LEVEL_HOST);
    struct bitset nodes = {0};
    vec_each (domain, &rule->level->domains) {
        bool is_viable = domain_has_any(*domain, &spread->eligible);
        if (is_viable && !is_host) {
            bitset_clear(&nodes);
            domain_add_nodes(*domain, &nodes);
            is_viable = sketch_place(spread_idle(spread), &spread->ideal, &nodes);
            sketch_undo(spread->idle, 0);
        }
        if (is_viable)
            bitset_add(&rule->viable, (*domain)->index);
    }
    bitset_free(&nodes);
}

/* A level that is gone is left to the replica's own rule, which then cannot be met. */
static void add_rule(struct spread *spread, const Rule *rule, struct leeway leeway)
{
    const struct level *level = topology_find_level(spread->topology, rule->level);
    if (!level || !rule_binds_replicas(rule))
        return;
    vec_push(&spread->rules,
             (struct spread_rule){
                 .rule = rule,
                 .level = level,
                 .binds = rule->soft ? leeway.waited < rule->wait : !leeway.may_break,
                 .counts = ARENA_ARRAY(&spread->arena, uint32_t, level->domains.count),
             });
    if (rule->kind == RULE__KIND__ACROSS)
        find_viable(spread, &vec_last(&spread->rules));
}

struct spread *spread_create(struct sched *sched, const struct owner *owner, const JobSpec *spec,
                             uint32_t wanted, struct leeway leeway)
{
    struct spread *spread = NEW(struct spread);
    struct job replica = {.owner = owner, .time_limit = spec->time_limit};
    *spread = (struct spread){
        .sched = sched,
        .topology = &sched->cluster->topology,
        .spec = spec,
        .wanted = wanted,
        .replica = replica,
        .ideal = replica,
    };
    spread->replica.may_break_rules = leeway.may_break;
    const JobSpec *lone = spread_lone_spec(spec, &spread->arena);
    sched_adopt(sched, &spread->replica, lone);
    sched_adopt(sched, &spread->ideal, ideal_spec(lone, &spread->arena));
    find_eligible(spread);
    for (size_t i = 0; i < spec->parts[0]->n_rules; i++)
        add_rule(spread, spec->parts[0]->rules[i], leeway);
    return spread;
}

void spread_destroy(struct spread *spread)
{
    if (spread->idle)
        sketch_destroy(spread->idle);
    sched_forget(spread->sched, &spread->replica);
    sched_forget(spread->sched, &spread->ideal);
    vec_each (rule, &spread->rules)
        bitset_free(&rule->viable);
    vec_free(&spread->rules);
    vec_free(&spread->counted);
    bitset_free(&spread->eligible);
    map_free(&spread->capacities);
    arena_free(&spread->arena);
    free(spread);
}

seconds spread_patience(const struct spread *spread)
{
    seconds least = FOREVER;
    vec_each (rule, &spread->rules)
        if (rule->rule->soft && rule->binds)
            least = MIN(least, rule->rule->wait);
    return least;
}

/* ---- Counting ---- */

/* A replica counts once in each domain that it touches. */
static void count(struct spread *spread, const struct allocation *allocation, int sign)
{
    struct bitset touched = {0};
    vec_each (rule, &spread->rules) {
        bitset_clear(&touched);
        vec_each (grant, &allocation->grants)
            if (rule->level->of_node[grant->node])
                bitset_add(&touched, rule->level->of_node[grant->node]->index);
        bitset_each (domain, &touched)
            rule->counts[domain] += (uint32_t)sign;
    }
    bitset_free(&touched);
}

void spread_add(struct spread *spread, const struct allocation *allocation)
{
    vec_push(&spread->counted, allocation);
    count(spread, allocation, 1);
}

void spread_undo(struct spread *spread, size_t kept)
{
    while (spread->counted.count > kept)
        count(spread, vec_pop(&spread->counted), -1);
}

/* ---- What the rules leave open ---- */

/* The domain that has most of the replicas, or NULL. */
static const struct domain *home_of(const struct spread *spread, const struct spread_rule *rule)
{
    const struct domain *home = NULL;
    vec_each (allocation, &spread->counted) {
        const struct domain *domain = rule->level->of_node[(*allocation)->grants.at[0].node];
        if (domain && (!home || rule->counts[domain->index] > rule->counts[home->index]))
            home = domain;
    }
    return home;
}

static void keep_within(const struct spread *spread, const struct spread_rule *rule, uint32_t slack,
                        struct bitset *open)
{
    const struct domain *home = home_of(spread, rule);
    uint32_t rung = rule->level->index;
    if (!home || (slack && (rung >= spread->topology->ladder || slack > rung)))
        return;
    home = spread->topology->levels.at[rung - slack]->of_node[home->nodes.at[0]];
    struct bitset nodes = {0};
    if (home)
        domain_add_nodes(home, &nodes);
    bitset_intersect(open, &nodes);
    bitset_free(&nodes);
}

/* The fewest are counted over the viable domains of the region, whether they are up or down. */
static void keep_across(const struct spread_rule *rule, uint32_t slack, const struct bitset *region,
                        struct bitset *open)
{
    struct domain *const *domains = rule->level->domains.at;
    uint64_t fewest = UINT32_MAX;
    bitset_each (domain, &rule->viable)
        if (rule->counts[domain] < fewest && domain_has_any(domains[domain], region))
            fewest = rule->counts[domain];

    struct bitset nodes = {0};
    bitset_each (domain, &rule->viable)
        if (rule->counts[domain] < fewest + MAX(rule->rule->skew, 1) + slack)
            domain_add_nodes(domains[domain], &nodes);
    bitset_intersect(open, &nodes);
    bitset_free(&nodes);
}

static uint32_t slack_of(const struct spread_rule *rule, uint32_t slack)
{
    return rule->binds ? 0 : slack;
}

/* The nodes that the --within rules leave, over which the --across rules then spread. */
static void find_region(const struct spread *spread, uint32_t slack, struct bitset *region)
{
    bitset_copy(region, &spread->eligible);
    if (spread->bounds)
        bitset_intersect(region, spread->bounds);
    vec_each (rule, &spread->rules)
        if (rule->rule->kind == RULE__KIND__WITHIN)
            keep_within(spread, rule, slack_of(rule, slack), region);
}

void spread_open(const struct spread *spread, uint32_t slack, struct bitset *open)
{
    struct bitset region = {0};
    find_region(spread, slack, &region);
    bitset_copy(open, &region);
    vec_each (rule, &spread->rules)
        if (rule->rule->kind == RULE__KIND__ACROSS && slack_of(rule, slack) != ANY_SLACK)
            keep_across(rule, slack_of(rule, slack), &region, open);
    bitset_free(&region);
}

void spread_open_by(const struct spread *spread, const struct spread_rule *rule,
                    struct bitset *open)
{
    bitset_copy(open, &spread->eligible);
    if (rule->rule->kind == RULE__KIND__WITHIN) {
        keep_within(spread, rule, 0, open);
        return;
    }
    struct bitset region = {0};
    find_region(spread, 0, &region);
    keep_across(rule, 0, &region, open);
    bitset_free(&region);
}

bool spread_open_more(const struct spread *spread, uint32_t *slack, struct bitset *open)
{
    size_t had = bitset_count(open), most = MAX(spread->counted.count, spread->topology->ladder);
    for (++*slack; *slack <= most + 1; ++*slack) {
        spread_open(spread, *slack > most ? ANY_SLACK : *slack, open);
        if (bitset_count(open) != had)
            return true;
    }
    return false;
}

uint32_t spread_viable_among(const struct spread_rule *rule, const struct bitset *nodes)
{
    uint32_t count = 0;
    bitset_each (domain, &rule->viable)
        count += domain_has_any(rule->level->domains.at[domain], nodes);
    return count;
}

/* ---- Judging an allocation ---- */

bool allocation_is_among(const struct allocation *allocation, const struct bitset *nodes)
{
    vec_each (grant, &allocation->grants)
        if (!bitset_has(nodes, grant->node))
            return false;
    return true;
}

/* It refuses only nodes that spread_close() closes: a start that is refused is tried again. */
bool spread_allows(struct spread *spread, const struct allocation *allocation)
{
    struct bitset open = {0};
    spread_open(spread, ANY_SLACK, &open);
    bool allows = true;
    vec_each (grant, &allocation->grants)
        allows &= bitset_has(&open, grant->node) || !bitset_has(&spread->eligible, grant->node);
    bitset_free(&open);
    return allows;
}

/* The options have spaces between them. */
static bool names_option(const char *options, const char *option)
{
    size_t length = strlen(option);
    for (const char *at = options; (at = strstr(at, option)); at += length)
        if (!at[length] || at[length] == ' ')
            return true;
    return false;
}

void spread_name_broken(struct spread *spread, const struct allocation *allocation, struct buf *out)
{
    struct bitset open = {0};
    vec_each (rule, &spread->rules) {
        spread_open_by(spread, rule, &open);
        if (allocation_is_among(allocation, &open))
            continue;
        struct buf name = {0};
        rule_format(rule->rule, &name);
        if (!names_option(buf_text(out), buf_text(&name))) {
            buf_separate(out, " ");
            buf_puts(out, buf_text(&name));
        }
        buf_free(&name);
    }
    bitset_free(&open);
}
