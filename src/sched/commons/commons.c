#include "sched/commons/commons.h"
#include "sched/pods/bearings.h"

enum {
    POSTING_NS = 10
};

const struct channels *view_channels(const struct view *view)
{
    return &(view->calendar ? view->calendar : &view->fleet->calendar)->channels;
}

/* In an idle view: when every job has ended. */
static struct span span_of(const struct view *view)
{
    return view->calendar ? view->span : (struct span){NEVER - 1, NEVER};
}

amount view_channel_free(const struct view *view, const struct channel *channel)
{
    return MAX(channel_free(channel, span_of(view)), 0);
}

/* How many nodes at that rate the channel has room for. */
static uint32_t nodes_carried(struct view *view, const struct channel *channel, amount rate)
{
    view->hemmed |= view->calendar && channel->line.bookings;
    return (uint32_t)MIN(view_channel_free(view, channel) / rate, (amount)UINT32_MAX);
}

/* ---- Shapes ---- */

static uint32_t most_crossing(struct view *view, const struct shape *shape,
                              const struct domain *domain)
{
    const struct channel *uplink =
        view->tether ? channels_uplink(view_channels(view), domain) : NULL;
    return uplink ? nodes_carried(view, uplink, shape->bandwidth) : UINT32_MAX;
}

static void keep_labelled(struct bitset *nodes, const struct level *level)
{
    bitset_each (node, nodes)
        if (!level->of_node[node])
            bitset_remove(nodes, node);
}

/* Of a node in no domain, nobody can say that it is near a job, nor that it is apart from one. */
static bool needs_label(const struct tie *tie, const struct shape *shape)
{
    return tie->part == shape->part && tie->level;
}

void commons_equip(struct shape *shape, const Part *part, const struct ties *ties,
                   const struct fleet *fleet)
{
    shape->bandwidth = rate_bounded(part->bandwidth);
    shape->memory_bandwidth = rate_bounded(part->memory_bandwidth);
    for (size_t i = 0; i < part->n_volumes; i++) {
        const struct volume *volume = cluster_find_volume(fleet->cluster, part->volumes[i]->name);
        if (volume)
            bitset_intersect(&shape->allowed, &volume->nodes);
    }
    if (shape->bandwidth && shape->max_nodes > 1)
        vec_each (metered, &fleet->calendar.channels.levels)
            set_rules_limit_crossing(&shape->rules, metered->level, most_crossing);
    if (!ties)
        return;
    if (ties->gang)
        gang_equip(ties->gang, part, shape);
    vec_each (tie, &ties->all)
        if (needs_label(tie, shape))
            keep_labelled(&shape->allowed, tie->level);
}

void commons_annotate(const Part *part, const struct ties *ties, const struct shape *shape,
                      const struct cluster *cluster, struct error *err)
{
    struct buf text = {0};
    struct bitset nodes = {0};
    buf_puts(&text, err->message);
    for (size_t i = 0; i < part->n_volumes; i++) {
        const struct volume *volume = cluster_find_volume(cluster, part->volumes[i]->name);
        if (!volume || bitset_covers(&volume->nodes, &shape->partition->nodes))
            continue;
        buf_printf(&text, "; volume %s is reached only from ", volume->name);
        cluster_format_nodes(cluster, &volume->nodes, &text);
    }
    for (size_t i = 0; ties && i < ties->all.count; i++) {
        const struct tie *tie = &ties->all.at[i];
        if (!needs_label(tie, shape))
            continue;
        bitset_copy(&nodes, &shape->partition->nodes);
        keep_labelled(&nodes, tie->level);
        if (bitset_covers(&nodes, &shape->partition->nodes))
            continue;
        buf_puts(&text, "; ");
        tie_format(tie, &text);
        buf_printf(&text, " leaves out the nodes that are in no %s", tie->level->name);
    }
    error_set(err, err->code, "%s", buf_text(&text));
    bitset_free(&nodes);
    buf_free(&text);
}

/* ---- Over time ---- */

bool commons_are_open(const struct calendar *calendar, const struct demand *demand,
                      struct span span)
{
    if (!demand->ties)
        return true;
    vec_each (tie, &demand->ties->all) {
        if (!tags_have_anchor(&calendar->tags, tie, span))
            return false;
        vec_each (shape, &demand->shapes)
            if (tie->volume && tie->part == shape->part &&
                channel_free(&calendar->channels.all.at[tie->volume->index], span) <
                    amount_times(tie->rate, shape->min_nodes))
                return false;
    }
    return true;
}

seconds commons_next_change(const struct calendar *calendar, const struct demand *demand,
                            seconds time)
{
    if (!demand->ties)
        return NEVER;
    if (demand->ties->gang)
        return crowd_next_change(&calendar->crowd, demand->ties->gang, time);
    seconds of_channels = channels_next_change(&calendar->channels, demand->ties, time);
    seconds of_tags = tags_next_change(&calendar->tags, demand->ties, time);
    return MIN(of_channels, of_tags);
}

void commons_close_the_far(const struct calendar *calendar, const struct demand *demand,
                           struct bitset *closed)
{
    if (!demand->ties || demand->shapes.count > 1)
        return;
    struct bounds bounds = {0};
    vec_each (tie, &demand->ties->all)
        if (tie->kind == TIE_NEAR)
            tags_narrow(&calendar->tags, tie, (struct span){PRESENT, PRESENT + 1}, &bounds);
    if (bounds.is_confined) {
        bitset_copy(&bounds.off, &demand->turf->nodes);
        bitset_subtract(&bounds.off, &bounds.only);
        bitset_unite(closed, &bounds.off);
    }
    bounds_free(&bounds);
}

/* ---- One placement ---- */

/* Returns whether the shape may still fit. */
static bool bind_shape(struct tether *tether, struct view *view, struct shape *shape)
{
    struct bounds *bounds = &tether->parts[shape->part].bounds;
    tether->parts[shape->part].max_nodes = shape->max_nodes;
    vec_each (tie, &tether->demand->ties->all) {
        if (tie->part != shape->part)
            continue;
        if (tie->volume) {
            const struct channel *channel = &view_channels(view)->all.at[tie->volume->index];
            uint32_t most = nodes_carried(view, channel, tie->rate);
            shape->max_nodes = MIN(shape->max_nodes, most);
        } else if (view->calendar) {
            view->fleet->work +=
                POSTING_NS * (int64_t)tags_narrow(&view->calendar->tags, tie, view->span, bounds);
        }
    }
    view->hemmed |= bounds->is_hemmed;
    return shape->max_nodes >= shape->min_nodes &&
           (!bounds->is_confined || bitset_count(&bounds->only) >= shape->min_nodes);
}

/* A rack or two are quicker to look through than all the nodes that have room. */
static void look_only_nearby(struct tether *tether, struct view *view)
{
    const struct demand *demand = tether->demand;
    const struct bounds *bounds = &tether->parts[0].bounds;
    if (view->among || demand->shapes.count > 1 || !bounds->is_confined ||
        bitset_count(&bounds->only) >= demand->shapes.at->census.count)
        return;
    bitset_copy(&tether->among, &bounds->only);
    bitset_intersect(&tether->among, &view->fleet->usable);
    view->among = &tether->among;
}

bool tether_bind(struct tether *tether, struct view *view, struct demand *demand)
{
    *tether = (struct tether){.demand = demand};
    tether->parts = NEW_ARRAY(__typeof__(*tether->parts), demand->shapes.count);
    view->tether = tether;
    bool has_hope = true;
    vec_each (shape, &demand->shapes)
        has_hope &= bind_shape(tether, view, shape);
    if (has_hope)
        look_only_nearby(tether, view);
    else
        tether_release(tether, view);
    return has_hope;
}

void tether_release(struct tether *tether, struct view *view)
{
    vec_each (shape, &tether->demand->shapes) {
        shape->max_nodes = tether->parts[shape->part].max_nodes;
        bounds_free(&tether->parts[shape->part].bounds);
    }
    if (view->among == &tether->among)
        view->among = NULL;
    view->tether = NULL;
    bitset_free(&tether->among);
    free(tether->parts);
}

bool tether_admits(const struct view *view, const struct allocation *allocation)
{
    return !view->tether || channels_admit(view_channels(view), view->tether->demand->ties,
                                           allocation, span_of(view));
}
