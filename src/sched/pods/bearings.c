#include "sched/pods/bearings.h"

#include <math.h>

enum {
    THRONG_NS = 60,
    SEAT_NS = 3,
    /* What a pod's required affinity for the newcomer is worth, as in kube-scheduler. */
    REQUIRED_WEIGHT = 1,
};

/* Pods by domain, for one rule of a role, or for all of one kind at one level. */
struct count {
    enum objection objection; /* NONE: the rule is a wish */
    const struct pod_level *level;
    const PodTerm *term; /* of OBJECTION_AFFINITY */
    const struct role_spread *spread;
    int32_t *in, *promised;
    int64_t total;
    int32_t fewest; /* in any domain of a spread; -1 until that is asked */
    bool is_about_itself;
};

/* What one pod adds to a count. */
struct bearing {
    struct count *count;
    int32_t weight;
};

typedef VEC(struct bearing) bearing_vec;

static struct count *add_count(struct bearings *bearings, uint32_t part, struct count like)
{
    struct count *count = arena_memdup(&bearings->arena, &like, sizeof like);
    count->in = ARENA_ARRAY(&bearings->arena, int32_t, like.level->count);
    if (like.spread)
        count->promised = ARENA_ARRAY(&bearings->arena, int32_t, like.level->count);
    count->fewest = -1;
    vec_push(&bearings->by_role[part], count);
    return count;
}

/* ---- What one pod means to another ---- */

static void bear(struct bearings *bearings, uint32_t part, enum objection objection,
                 const struct pod_level *level, int32_t weight, bearing_vec *found)
{
    struct count *shared = NULL;
    vec_each (count, &bearings->by_role[part])
        if ((*count)->objection == objection && (*count)->level == level && !(*count)->spread)
            shared = *count;
    if (!shared)
        shared = add_count(bearings, part, (struct count){.objection = objection, .level = level});
    vec_push(found, (struct bearing){shared, weight});
}

static int32_t weight_of(const PodTerm *term)
{
    int32_t weight = term->weight ? (int32_t)MIN(term->weight, 100U) : REQUIRED_WEIGHT;
    return term->is_anti ? -weight : weight;
}

static void find_by_own_rules(struct bearings *bearings, uint32_t part, const struct look *other,
                              bearing_vec *found)
{
    const struct look *own = bearings->gang->roles.at[part].members.at[0];
    vec_each (next, &bearings->by_role[part]) {
        struct count *count = *next;
        if (count->spread ? look_counts(own, count->spread->rule, other)
                          : count->term && look_selects(own, count->term, other))
            vec_push(found, (struct bearing){count, 1});
    }
    for (size_t i = 0; i < own->pod->n_terms; i++) {
        const PodTerm *term = own->pod->terms[i];
        if ((!term->weight && !term->is_anti) || !look_selects(own, term, other))
            continue;
        bear(bearings, part, term->weight ? OBJECTION_NONE : OBJECTION_SHUNS, own->levels[i],
             weight_of(term), found);
    }
    if (pod_ports_clash(own->pod, other->pod))
        bear(bearings, part, OBJECTION_PORT, pod_level_of(own->land, LEVEL_HOST), 1, found);
}

/* A term that is about any of a role's pods is taken to be about them all. */
static bool selects_any(const struct look *owner, const PodTerm *term, const struct pod_role *role)
{
    vec_each (member, &role->members)
        if (look_selects(owner, term, *member))
            return true;
    return false;
}

static void find(struct bearings *bearings, const struct look *other, bearing_vec *found)
{
    found->count = 0;
    for (uint32_t part = 0; part < bearings->gang->roles.count; part++) {
        find_by_own_rules(bearings, part, other, found);
        for (size_t i = 0; i < other->pod->n_terms; i++) {
            const PodTerm *term = other->pod->terms[i];
            bool is_bar = term->is_anti && !term->weight;
            if (selects_any(other, term, &bearings->gang->roles.at[part]))
                bear(bearings, part, is_bar ? OBJECTION_SHUNNED : OBJECTION_NONE, other->levels[i],
                     weight_of(term), found);
        }
        bearings->work += THRONG_NS;
    }
}

/* ---- Counting ---- */

/* 0 if pods there do not count. */
static uint32_t domain_of(const struct count *count, uint32_t node)
{
    bool counts = !count->spread || bitset_has(&count->spread->nodes, node);
    return counts ? count->level->of_node[node] : 0;
}

static void add_pod(struct count *count, uint32_t domain, int32_t weight)
{
    if (!domain)
        return;
    count->in[domain] += weight;
    count->total += weight;
    count->fewest = -1;
}

static bool lasts(const struct count *count)
{
    return count->objection && count->objection < OBJECTION_AFFINITY;
}

static void note_edges(struct bearings *bearings, const struct count *count, struct span seat,
                       struct span span)
{
    bool is_to_come = seat.from > span.from;
    seconds edge = is_to_come && !lasts(count) ? seat.from : seat.until;
    if (count->objection && edge > span.from)
        bearings->next_change = MIN(bearings->next_change, edge);
    bearings->is_hemmed |= lasts(count) && is_to_come && seat.from < span.until;
}

static void count_throng(struct bearings *bearings, const struct throng *throng,
                         struct bearing bearing, struct span span, seconds due)
{
    struct count *count = bearing.count;
    vec_each (seat, &throng->seats) {
        uint32_t domain = domain_of(count, seat->node);
        note_edges(bearings, count, seat->span, span);
        if (seat->span.until <= span.from)
            continue;
        if (lasts(count) ? seat->span.from < span.until : seat->span.from <= span.from)
            add_pod(count, domain, bearing.weight);
        else if (count->spread && seat->span.from <= due)
            count->promised[domain]++;
    }
    bearings->work += SEAT_NS * (int64_t)throng->seats.count;
}

static void add_own_counts(struct bearings *bearings, uint32_t part)
{
    const struct pod_role *role = &bearings->gang->roles.at[part];
    const struct look *own = role->members.at[0];
    for (size_t i = 0; i < own->pod->n_terms; i++) {
        const PodTerm *term = own->pod->terms[i];
        if (!term->weight && !term->is_anti)
            add_count(bearings, part,
                      (struct count){OBJECTION_AFFINITY, own->levels[i], term,
                                     .is_about_itself = look_selects(own, term, own)});
    }
    vec_each (spread, &role->spreads)
        add_count(bearings, part,
                  (struct count){spread->rule->is_soft ? OBJECTION_NONE : OBJECTION_SPREAD,
                                 spread->level, .spread = spread,
                                 .is_about_itself = look_counts(own, spread->rule, own)});
}

void bearings_take(struct bearings *bearings, const struct gang *gang, const struct crowd *crowd,
                   struct span span, seconds due)
{
    *bearings = (struct bearings){.gang = gang, .is_alone = !crowd, .next_change = NEVER};
    bearings->by_role = NEW_ARRAY(count_list, gang->roles.count);
    if (!crowd)
        return;
    bool is_plain = true;
    for (uint32_t part = 0; part < gang->roles.count; part++) {
        const PodRules *rules = gang->roles.at[part].rules;
        is_plain &= !rules->n_terms && !rules->n_spreads && !rules->n_ports;
        add_own_counts(bearings, part);
    }
    bearing_vec found = {0};
    const struct map *throngs = is_plain ? &crowd->opinionated : &crowd->throngs;
    map_each (entry, throngs) {
        const struct throng *throng = entry->value;
        find(bearings, throng->look, &found);
        vec_each (bearing, &found)
            count_throng(bearings, throng, *bearing, span, due);
    }
    vec_free(&found);
}

void bearings_free(struct bearings *bearings)
{
    for (size_t part = 0; part < bearings->gang->roles.count; part++)
        vec_free(&bearings->by_role[part]);
    free(bearings->by_role);
    arena_free(&bearings->arena);
}

void bearings_seat(struct bearings *bearings, int sign, uint32_t part, uint32_t node)
{
    bearing_vec found = {0};
    find(bearings, bearings->gang->roles.at[part].members.at[0], &found);
    vec_each (bearing, &found)
        add_pod(bearing->count, domain_of(bearing->count, node), sign * bearing->weight);
    vec_free(&found);
}

/* ---- Judging ---- */

static int32_t fewest_of(struct count *count)
{
    if (count->fewest >= 0)
        return count->fewest;
    const struct bitset *domains = &count->spread->domains;
    count->fewest = bitset_count(domains) < count->spread->rule->min_domains ? 0 : INT32_MAX;
    bitset_each (domain, domains)
        count->fewest = MIN(count->fewest, count->in[domain]);
    return count->fewest;
}

static bool objects(struct count *count, uint32_t node)
{
    uint32_t domain = count->level->of_node[node];
    if (lasts(count))
        return count->in[domain];
    if (!domain)
        return true;
    /* The first of some pods that are to be near each other may go anywhere. */
    if (count->objection == OBJECTION_AFFINITY)
        return !count->in[domain] && (count->total || !count->is_about_itself);
    int64_t there = (int64_t)count->in[domain] + count->promised[domain] + count->is_about_itself;
    return there - fewest_of(count) > count->spread->rule->max_skew;
}

enum objection bearings_object(struct bearings *bearings, uint32_t part, uint32_t node)
{
    vec_each (count, &bearings->by_role[part])
        if ((*count)->objection && objects(*count, node))
            return (*count)->objection;
    return OBJECTION_NONE;
}

bool bearings_have_wishes(const struct bearings *bearings, uint32_t part)
{
    vec_each (count, &bearings->by_role[part])
        if (!(*count)->objection)
            return true;
    return false;
}

double bearings_liking(const struct bearings *bearings, uint32_t part, uint32_t node)
{
    double sum = 0;
    vec_each (count, &bearings->by_role[part])
        if (!(*count)->objection && !(*count)->spread)
            sum += (*count)->in[(*count)->level->of_node[node]];
    return sum;
}

/* A pod weighs more among many domains. A node in none is worse than any. */
double bearings_evenness(const struct bearings *bearings, uint32_t part, uint32_t node)
{
    double sum = 0;
    vec_each (next, &bearings->by_role[part]) {
        const struct count *count = *next;
        uint32_t domain = count->level->of_node[node];
        if (!count->objection && count->spread)
            sum -= log(count->level->count + 1) *
                   (domain ? count->in[domain] : (double)count->total + 1);
    }
    return sum;
}

/* ---- Whole allocations ---- */

/* Seats the pods again, each as soon as nothing objects. */
bool crowd_admits(const struct crowd *crowd, const struct gang *gang,
                  const struct allocation *allocation, struct span span)
{
    struct bearings bearings;
    bearings_take(&bearings, gang, crowd, span, PRESENT);
    uint32_t *seated = NEW_ARRAY(uint32_t, allocation->grants.count);
    bool is_done = false;
    for (bool has_moved = true; has_moved && !is_done;) {
        has_moved = false;
        is_done = true;
        for (size_t i = 0; i < allocation->grants.count; i++) {
            const struct grant *grant = &allocation->grants.at[i];
            if (seated[i] < grant->tasks && !bearings_object(&bearings, grant->part, grant->node)) {
                bearings_seat(&bearings, 1, grant->part, grant->node);
                seated[i]++;
                has_moved = true;
            }
            is_done &= seated[i] == grant->tasks;
        }
    }
    free(seated);
    bearings_free(&bearings);
    return is_done;
}

seconds crowd_next_change(const struct crowd *crowd, const struct gang *gang, seconds time)
{
    struct bearings bearings;
    bearings_take(&bearings, gang, crowd, (struct span){time, time + 1}, PRESENT);
    seconds next = bearings.next_change;
    bearings_free(&bearings);
    return next;
}
