/* The variants of a request that has soft rules: see patience.h. */
#include <assert.h>

#include "model/message.h"
#include "model/rule.h"
#include "sched/scheduler.h"

enum {
    MOST_WISHES = 32,
    /* With more combinations than this, the rules give way one after another instead. */
    MOST_COMBINATIONS = 32,
};

/* One soft rule. Its steps are the hard rules that stand for it, the strictest first; the step
 * after those drops it. */
struct wish {
    uint32_t part;
    const char *text;
    seconds wait;
    VEC(Rule *) steps; /* a single NULL, for --switches */
};

/* A step for each wish. */
struct terms {
    uint8_t step[MOST_WISHES];
};

struct drafting {
    struct sched *sched;
    const JobSpec *spec;
    const struct owner *owner;
    bool may_break;
    VEC(struct wish) wishes;   /* the most patient first */
    VEC(struct terms) terms;   /* the best first; the last drops every wish */
    VEC(struct request *) all; /* for each of those */
    struct arena arena;
};

bool spec_has_soft_rules(const JobSpec *spec, bool may_break)
{
    for (size_t i = 0; i < spec->n_parts; i++) {
        const Part *part = spec->parts[i];
        for (size_t k = 0; k < part->n_rules; k++)
            if (may_break || part->rules[k]->soft)
                return true;
        if (part->switches)
            return true;
    }
    return false;
}

/* ---- Wishes ---- */

static void add_step(struct drafting *drafting, struct wish *wish, const Rule *rule,
                     const char *level, uint32_t skew)
{
    Rule *step = arena_memdup(&drafting->arena, rule, sizeof *rule);
    step->soft = false;
    step->wait = 0;
    step->level = level;
    step->skew = skew;
    vec_push(&wish->steps, step);
}

static void add_wish(struct drafting *drafting, struct wish wish, struct buf *text)
{
    size_t place = drafting->wishes.count;
    wish.text = arena_take(&drafting->arena, text);
    while (place && drafting->wishes.at[place - 1].wait < wish.wait)
        place--;
    vec_insert(&drafting->wishes, place, wish);
}

/* --within and --near widen up the ladder, and --across becomes "as evenly as can be". */
static void wish_for_rule(struct drafting *drafting, uint32_t part, const Rule *rule)
{
    const struct topology *topology = &drafting->sched->cluster->topology;
    const struct level *level = topology_find_level(topology, rule->level);
    struct wish wish = {part, .wait = MIN(MAX(rule->wait, 0), FOREVER)};
    add_step(drafting, &wish, rule, rule->level, rule->skew);
    bool widens = rule->kind == RULE__KIND__WITHIN || rule->kind == RULE__KIND__NEAR;
    if (level && widens && level->index < topology->ladder)
        for (size_t i = level->index; i--;)
            add_step(drafting, &wish, rule, topology->levels.at[i]->name, 0);
    if (level && rule->kind == RULE__KIND__ACROSS)
        add_step(drafting, &wish, rule, rule->level, INT32_MAX);
    struct buf text = {0};
    rule_format(rule, &text);
    add_wish(drafting, wish, &text);
}

static void wish_for_switches(struct drafting *drafting, uint32_t index, const Part *part)
{
    seconds most = drafting->sched->cluster->settings.max_switch_wait;
    seconds asked = part->switches_wait > 0 || part->switches_at_once ? part->switches_wait : most;
    struct wish wish = {index, .wait = MIN(MAX(asked, 0), most)};
    vec_push(&wish.steps, NULL);
    struct buf text = {0};
    buf_printf(&text, "--switches=%u", part->switches);
    add_wish(drafting, wish, &text);
}

static bool gives_way(const struct drafting *drafting, const Rule *rule)
{
    return rule->soft || drafting->may_break;
}

static int read_wishes(struct drafting *drafting, struct error *err)
{
    for (uint32_t i = 0; i < drafting->spec->n_parts; i++) {
        const Part *part = drafting->spec->parts[i];
        for (size_t k = 0; k < part->n_rules; k++) {
            if (topology_check_rule(&drafting->sched->cluster->topology, part->rules[k], err) < 0)
                return -1;
            if (gives_way(drafting, part->rules[k]))
                wish_for_rule(drafting, i, part->rules[k]);
            if (drafting->wishes.count > MOST_WISHES)
                break;
        }
        if (part->switches)
            wish_for_switches(drafting, i, part);
        if (drafting->wishes.count > MOST_WISHES)
            return fail(err, ERR_LIMIT, "a job can have at most %d soft rules", MOST_WISHES);
    }
    return 0;
}

/* ---- Terms ---- */

static size_t last_step(const struct drafting *drafting, size_t wish)
{
    return MIN(drafting->wishes.at[wish].steps.count, UINT8_MAX);
}

/* Counts through the steps as through digits. Without `carries`, none goes back to 0. */
static void list_terms(struct drafting *drafting, bool carries)
{
    struct terms terms = {0};
    drafting->terms.count = 0;
    for (size_t wish = 1; wish && (!carries || drafting->terms.count <= MOST_COMBINATIONS);) {
        vec_push(&drafting->terms, terms);
        wish = drafting->wishes.count;
        for (; wish && terms.step[wish - 1] == last_step(drafting, wish - 1); wish--)
            if (carries)
                terms.step[wish - 1] = 0;
        if (wish)
            terms.step[wish - 1]++;
    }
}

static bool is_as_strict(const struct terms *a, const struct terms *b)
{
    for (size_t i = 0; i < MOST_WISHES; i++)
        if (a->step[i] > b->step[i])
            return false;
    return true;
}

static const JobSpec *spec_on(struct drafting *drafting, const struct terms *terms)
{
    struct arena *arena = &drafting->arena;
    JobSpec *spec = arena_memdup(arena, drafting->spec, sizeof *spec);
    spec->parts = ARENA_ARRAY(arena, Part *, spec->n_parts);
    for (size_t i = 0; i < spec->n_parts; i++) {
        const Part *asked = drafting->spec->parts[i];
        Part *part = spec->parts[i] = arena_memdup(arena, asked, sizeof *asked);
        part->rules = NULL;
        part->n_rules = part->switches = 0;
        for (size_t k = 0; k < asked->n_rules; k++)
            if (!gives_way(drafting, asked->rules[k]))
                MESSAGE_APPEND(arena, part, rules, asked->rules[k]);
    }
    for (size_t i = 0; i < drafting->wishes.count; i++) {
        const struct wish *wish = &drafting->wishes.at[i];
        if (terms->step[i] == last_step(drafting, i))
            continue;
        if (wish->steps.at[0])
            MESSAGE_APPEND(arena, spec->parts[wish->part], rules, wish->steps.at[terms->step[i]]);
        else
            spec->parts[wish->part]->switches = drafting->spec->parts[wish->part]->switches;
    }
    return spec;
}

static char *name_relaxed(const struct drafting *drafting, const struct terms *terms)
{
    struct buf text = {0};
    for (size_t i = 0; i < drafting->wishes.count; i++) {
        if (terms->step[i]) {
            buf_separate(&text, " ");
            buf_puts(&text, drafting->wishes.at[i].text);
        }
    }
    return text.length ? buf_take(&text) : NULL;
}

/* ---- Requests ---- */

static void link_demands(const struct drafting *drafting, size_t index)
{
    const struct request *request = drafting->all.at[index];
    for (size_t way = 0; way < request->demands.count; way++) {
        struct demand *demand = request->demands.at[way];
        demand->relaxed = request->softness.relaxed;
        for (size_t i = 0; i < index; i++) {
            /* A variant that is refused outright has one demand, whatever its partitions. */
            const struct request *variant = drafting->all.at[i];
            struct demand *other = variant->demands.at[MIN(way, variant->demands.count - 1)];
            if (!other->bar && is_as_strict(&drafting->terms.at[i], &drafting->terms.at[index]))
                vec_push(&demand->stricter, other);
        }
    }
}

static bool is_possible(const struct request *request)
{
    vec_each (demand, &request->demands)
        if ((*demand)->bar != REASON__BAD_CONSTRAINTS)
            return true;
    return false;
}

/* The variant that keeps just the wishes whose bits are set, or NULL. */
static struct request *variant_keeping(const struct drafting *drafting, uint64_t kept)
{
    struct terms terms = {0};
    for (size_t i = 0; i < drafting->wishes.count; i++)
        terms.step[i] = kept >> i & 1 ? 0 : (uint8_t)last_step(drafting, i);
    for (size_t i = 0; i < drafting->terms.count; i++)
        if (!memcmp(&drafting->terms.at[i], &terms, sizeof terms))
            return drafting->all.at[i];
    return NULL;
}

/* Nobody holds out for what could never be. */
static void plan_holdouts(const struct drafting *drafting, struct softness *softness)
{
    struct buf hopeless = {0};
    uint64_t kept = 0;
    for (size_t i = 0; i < drafting->wishes.count; i++) {
        const struct wish *wish = &drafting->wishes.at[i];
        const struct request *alone = variant_keeping(drafting, UINT64_C(1) << i);
        if (alone && !is_possible(alone)) {
            buf_separate(&hopeless, " or ");
            buf_puts(&hopeless, wish->text);
            continue;
        }
        kept |= UINT64_C(1) << i;
        struct request *variant = variant_keeping(drafting, kept);
        if (wish->wait && variant && is_possible(variant))
            vec_insert(&softness->holdouts, 0, (struct holdout){variant, wish->wait});
    }
    softness->hopeless = hopeless.length ? buf_take(&hopeless) : NULL;
}

static int choose_terms(struct drafting *drafting, struct error *err)
{
    list_terms(drafting, true);
    if (drafting->terms.count <= MOST_COMBINATIONS &&
        request_check_breadth(drafting->sched, drafting->spec, drafting->terms.count, err) == 0)
        return 0;
    list_terms(drafting, false);
    return request_check_breadth(drafting->sched, drafting->spec, drafting->terms.count, err);
}

static struct request *create_all(struct drafting *drafting, struct qos *qos)
{
    struct request *origin = NULL;
    vec_each (terms, &drafting->terms) {
        origin =
            request_create(drafting->sched, spec_on(drafting, terms), qos, drafting->owner, NULL);
        origin->softness.relaxed = name_relaxed(drafting, terms);
        vec_push(&drafting->all, origin);
        link_demands(drafting, drafting->all.count - 1);
    }
    assert(origin);
    for (size_t i = 0; i + 1 < drafting->all.count; i++) {
        drafting->all.at[i]->softness.origin = origin;
        vec_push(&origin->softness.variants, drafting->all.at[i]);
    }
    plan_holdouts(drafting, &origin->softness);
    return origin;
}

struct request *variants_create(struct sched *sched, const JobSpec *spec, struct qos *qos,
                                const struct job *job)
{
    struct drafting drafting = {sched, spec, job->owner, .may_break = job->may_break_rules};
    struct error err;
    struct request *request = read_wishes(&drafting, &err) < 0 || choose_terms(&drafting, &err) < 0
                                  ? request_create(sched, spec, qos, job->owner, &err)
                                  : create_all(&drafting, qos);
    vec_each (wish, &drafting.wishes)
        vec_free(&wish->steps);
    vec_free(&drafting.wishes);
    vec_free(&drafting.terms);
    vec_free(&drafting.all);
    arena_free(&drafting.arena);
    return request;
}
