/* Saying which rules no nodes could ever meet. */
#include "sched/topology/arrange.h"
#include "sched/topology/groups.h"

/* The first rule that cannot be met along with those before it, or NULL if rules are not the cause.
 */
static const struct set_rule *find_binding(struct view *view, const struct shape *shape,
                                           offer_vec *offers)
{
    for (size_t count = 0; count <= shape->rules.all.count; count++)
        if (arrange_by(view, shape, count, NULL, offers) == CHOICE_IMPOSSIBLE)
            return count ? &shape->rules.all.at[count - 1] : NULL;
    return NULL;
}

static void describe_the_largest(struct fleet *fleet, const struct shape *shape,
                                 const struct level *level, offer_vec *offers, struct buf *out)
{
    group_vec groups = {0};
    groups_form(fleet, level, offers, &groups);
    struct group largest = {0};
    vec_each (group, &groups)
        if (group->most[WORKERS] > largest.most[WORKERS])
            largest = *group;
    vec_free(&groups);

    /* Where the number of nodes is given, it is the plainest thing to be short of. */
    int64_t each = shape->tasks_per_worker, nodes = (int64_t)largest.offers.count;
    const struct {
        int64_t needed, has;
        const char *noun;
    } rows[] = {
        {shape->min_nodes == shape->max_nodes ? shape->min_nodes : 0, nodes, "nodes"},
        {shape->total.of[LOOSE_DEVICES], largest.most[LOOSE_DEVICES], "GPUs"},
        {shape->total.of[WORKERS] * each, largest.most[WORKERS] * each, "tasks"},
        {shape->min_nodes, nodes, "nodes"},
    };
    for (size_t i = 0; largest.domain && i < ARRAY_LEN(rows); i++) {
        if (rows[i].needed > rows[i].has) {
            buf_printf(out, ": that takes %jd %s in one %s, and the largest, %s, can give it %jd",
                       (intmax_t)rows[i].needed, rows[i].noun, level->name, largest.domain->name,
                       (intmax_t)rows[i].has);
            return;
        }
    }
}

/* Returns whether the nodes that it must have lie in several domains. */
static bool describe_the_required(const struct shape *shape, const struct level *level,
                                  struct buf *out)
{
    const struct domain *first = NULL;
    bitset_each (node, &shape->required) {
        const struct domain *domain = level->of_node[node];
        if (first && domain != first) {
            buf_printf(out, ": --nodelist names nodes in both %s and %s", first->name,
                       domain->name);
            return true;
        }
        first = domain;
    }
    return false;
}

static void describe(struct view *view, struct shape *shape, struct buf *out)
{
    offer_vec offers = {0};
    offers_gather(view, shape, NULL, &offers);
    const struct set_rule *binding = find_binding(view, shape, &offers);
    for (const struct set_rule *rule = shape->rules.all.at; binding && rule <= binding; rule++) {
        buf_separate(out, " with ");
        buf_puts(out, rule->text);
    }
    if (binding && binding->kind == SET_ACROSS)
        buf_printf(out,
                   ": its workers cannot be dealt to each %s that could hold any, in counts that "
                   "differ by %u at most; change the numbers, or the skew",
                   binding->level->name, binding->count);
    else if (binding && binding->kind == SET_WITHIN &&
             !describe_the_required(shape, binding->level, out))
        describe_the_largest(view->fleet, shape, binding->level, &offers, out);
    vec_free(&offers);
}

bool set_rules_refuse(struct view *view, struct demand *demand, struct error *err)
{
    struct buf text = {0};
    vec_each (shape, &demand->shapes) {
        if (shape->rules.all.count)
            describe(view, shape, &text);
        if (!text.length)
            continue;
        error_set(err, ERR_IMPOSSIBLE,
                  NOT_AVAILABLE "no nodes could ever give the job "
                                "%s",
                  buf_text(&text));
        set_rules_annotate(shape, view->fleet->cluster, err);
        if (demand->shapes.count > 1)
            error_prefix(err, "part %u", shape->part);
        buf_free(&text);
        return true;
    }
    return false;
}
