/* The search through time: a sweep over the moments at which what a node can hold changes.
 *
 * It keeps sums of what the nodes could hold, which may err high but never low, and asks place()
 * only when they are enough. */
#include "sched/commons/commons.h"
#include "sched/topology/headcount.h"

enum {
    /* After this many placements have failed, ever more moments are passed over between tries. */
    PATIENCE = 64,
    NODES_AHEAD = 8, /* whose steps are fetched early: on a large cluster they are never cached */
    WATCH_NS = 40,
    STEP_NS = 2,
};

struct tally {
    const struct shape *shape;
    int64_t nodes, required, of[DEALT_KINDS];
    struct headcount headcount;
};

/* One shape on one node. */
struct watch {
    struct heap_node by_time;
    uint32_t node;
    seconds time; /* at which to look again */
    struct tally *tally;
    struct portion most; /* zero if the node has no room */
    bool exact;          /* gists are not to be trusted here */
    bool listed;
};

struct sweep {
    struct view *view;
    struct demand *demand;
    seconds duration;
    VEC(struct tally) tallies;
    VEC(struct watch) watches;
    VEC(struct watch *) open; /* has every watch with room, and some that no longer have any */
    struct heap by_time;
};

static struct watch *watch_of(const struct heap_node *node)
{
    return CONTAINER_OF(node, struct watch, by_time);
}

static int64_t watch_time(const struct heap_node *node)
{
    return watch_of(node)->time;
}

static seconds next_time(const struct sweep *sweep)
{
    return heap_top(&sweep->by_time) ? watch_of(heap_top(&sweep->by_time))->time : NEVER;
}

static void count(const struct watch *watch, int sign)
{
    struct tally *tally = watch->tally;
    if (!watch->most.of[WORKERS])
        return;
    tally->nodes += sign;
    headcount_count(&tally->headcount, watch->node, watch->most, sign);
    tally->required += sign * bitset_has(&tally->shape->required, watch->node);
    for (int kind = 0; kind < DEALT_KINDS; kind++)
        tally->of[kind] += sign * (int64_t)watch->most.of[kind];
}

/* Finds what the node holds for a start at the view's time, and until when that is so. */
static void look(struct sweep *sweep, struct watch *watch, bool exactly)
{
    struct view *view = sweep->view;
    const struct shape *shape = watch->tally->shape;
    const struct timeline *line = &view->calendar->nodes[watch->node];
    struct span opening = timeline_opening(line, view->span.from, sweep->duration, shape->need);
    bool is_open = opening.from == view->span.from;

    count(watch, -1);
    watch->most = is_open ? shape->most : (struct portion){0};
    watch->time = is_open ? opening.until : opening.from;
    if (is_open && (exactly || watch->exact)) {
        const amount *room = view_room(view, shape, watch->node, NULL);
        if (!room || !view_fit(view, shape, line->host, room, &watch->most))
            watch->most = (struct portion){0};
        if (memcmp(&watch->most, &shape->most, sizeof watch->most) != 0) {
            watch->exact = true;
            seconds change = timeline_next_change(line, view->span.from);
            watch->time = MIN(watch->time, change);
        }
    }
    count(watch, 1);

    if (watch->most.of[WORKERS] && !watch->listed) {
        watch->listed = true;
        vec_push(&sweep->open, watch);
    }
    heap_place(&sweep->by_time, &watch->by_time);
    view->fleet->work += WATCH_NS + STEP_NS * (int64_t)line->steps.count;
}

static bool is_enough(const struct sweep *sweep)
{
    vec_each (tally, &sweep->tallies) {
        const struct shape *shape = tally->shape;
        if (tally->nodes < shape->min_nodes || tally->required < shape->required_count ||
            tally->of[WORKERS] < shape->total.of[WORKERS] ||
            tally->of[LOOSE_DEVICES] < shape->total.of[LOOSE_DEVICES] ||
            !headcount_is_enough(&tally->headcount))
            return false;
    }
    return true;
}

/* Makes the sums exact. Returns whether they are still enough. */
static bool confirm(struct sweep *sweep, struct bitset *nodes)
{
    size_t kept = 0;
    bitset_clear(nodes);
    for (size_t i = 0; i < sweep->open.count; i++) {
        struct watch *watch = sweep->open.at[i];
        bool is_of_use = headcount_has_use_for(&watch->tally->headcount, watch->node);
        if (watch->most.of[WORKERS] && is_of_use)
            look(sweep, watch, true);
        watch->listed = watch->most.of[WORKERS];
        if (watch->listed)
            sweep->open.at[kept++] = watch;
        if (watch->listed && is_of_use)
            bitset_add(nodes, watch->node);
    }
    sweep->open.count = kept;
    return is_enough(sweep);
}

static void watch_nodes(struct sweep *sweep, const struct bitset *among, struct span starts)
{
    struct view *view = sweep->view;
    vec_each (shape, &sweep->demand->shapes)
        vec_push(&sweep->tallies, (struct tally){.shape = shape});
    vec_reserve(&sweep->watches, bitset_count(among));
    vec_each (tally, &sweep->tallies) {
        const struct shape *shape = tally->shape;
        headcount_init(&tally->headcount, shape, view->enclave);
        bitset_each (node, among) {
            if (!bitset_has(&shape->eligible, node) || !bitset_has(&view->fleet->usable, node))
                continue;
            const struct timeline *line = &view->calendar->nodes[node];
            if (node + NODES_AHEAD < view->fleet->count)
                __builtin_prefetch(line[NODES_AHEAD].steps.at);
            seconds time = timeline_opening(line, starts.from, sweep->duration, shape->need).from;
            view->fleet->work += WATCH_NS + STEP_NS * (int64_t)line->steps.count;
            if (time < starts.until)
                vec_push(&sweep->watches, (struct watch){.node = (uint32_t)node,
                                                         .time = time,
                                                         .tally = tally,
                                                         .exact = !shape_is_rigid(shape)});
        }
    }
    vec_each (watch, &sweep->watches)
        heap_place(&sweep->by_time, &watch->by_time);
}

static struct allocation *run(struct sweep *sweep, struct span starts, struct bitset *open_nodes)
{
    struct view *view = sweep->view;
    const struct calendar *calendar = view->calendar;
    size_t failures = 0, to_pass_over = 0;
    for (seconds time = next_time(sweep); time < starts.until;) {
        view->span = (struct span){time, time + sweep->duration};
        while (next_time(sweep) <= time)
            look(sweep, watch_of(heap_top(&sweep->by_time)), false);

        seconds other_change = NEVER;
        if (!calendar_has_licenses(calendar, sweep->demand->licenses, view->span)) {
            other_change = timeline_next_change(&calendar->licenses, time);
        } else if (!view->untied && !commons_are_open(calendar, sweep->demand, view->span)) {
            other_change = commons_next_change(calendar, sweep->demand, time);
        } else if (to_pass_over && next_time(sweep) < starts.until) {
            to_pass_over--;
        } else if (is_enough(sweep) && confirm(sweep, open_nodes)) {
            struct allocation *allocation = place(view, sweep->demand);
            if (allocation)
                return allocation;
            view->steers = view->denied;
            failures += view->given_up ? PATIENCE : 1;
            to_pass_over = ((size_t)1 << MIN(failures / PATIENCE, 30)) - 1;

            other_change = commons_next_change(calendar, sweep->demand, time);
            /* Parts that share a node may come to fit at any of its steps. */
            for (size_t i = 0; sweep->tallies.count > 1 && i < sweep->open.count; i++)
                other_change =
                    MIN(other_change,
                        timeline_next_change(&calendar->nodes[sweep->open.at[i]->node], time));
        }
        time = MIN(next_time(sweep), other_change);
    }
    return NULL;
}

struct allocation *place_earliest(struct view *view, struct demand *demand, struct span starts,
                                  seconds duration)
{
    const struct bitset *among = view->among;
    struct sweep sweep = {view, demand, duration, .by_time.key = watch_time};
    struct bitset open_nodes = {0};
    watch_nodes(&sweep, among ? among : &view->fleet->usable, starts);
    view->among = &open_nodes;
    struct allocation *allocation = run(&sweep, starts, &open_nodes);
    view->among = among;
    view->steers = false;

    bitset_free(&open_nodes);
    heap_free(&sweep.by_time);
    vec_free(&sweep.open);
    vec_free(&sweep.watches);
    vec_each (tally, &sweep.tallies)
        headcount_free(&tally->headcount);
    vec_free(&sweep.tallies);
    return allocation;
}
