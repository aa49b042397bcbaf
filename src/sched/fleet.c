#include "sched/fleet.h"

#include "sched/pods/gang.h"

enum {
    SHORTEST_JOURNAL = 64,
    CHANGES_PER_NODE = 8, /* past this, looking at every node is quicker than catching up */
    HOLD_NS = 500,
};

static const gist nothing = {-1, -1, -1, -1};

static const struct node_state *state_of(const struct heap_node *node)
{
    return CONTAINER_OF(node, struct node_state, by_next_step);
}

static int64_t next_step_time(const struct heap_node *node)
{
    return state_of(node)->next_step;
}

void fleet_init(struct fleet *fleet, const struct cluster *cluster)
{
    *fleet = (struct fleet){
        .cluster = cluster,
        .count = cluster->nodes.count,
        .hosts = hosts_create(cluster),
        .states = NEW_ARRAY(struct node_state, cluster->nodes.count),
        .present = NEW_ARRAY(gist, cluster->nodes.count),
        .marks = NEW_ARRAY(uint32_t, cluster->nodes.count + 1),
        .by_next_step.key = next_step_time,
        .journal_size = SHORTEST_JOURNAL,
        .changes = 1, /* so that no reader has ever seen just 0 */
    };
    for (size_t i = 0; i < fleet->count; i++) {
        const struct host *host = &fleet->hosts[i];
        fleet->present[i] = nothing;
        fleet->model_gpus[host->model] += host->gpu_end - host->gpu_lane;
        fleet->model_count = MAX(fleet->model_count, host->model + 1);
    }
    while (fleet->journal_size < CHANGES_PER_NODE * fleet->count)
        fleet->journal_size *= 2;
    fleet->journal = NEW_ARRAY(struct change, fleet->journal_size);
    calendar_init(&fleet->calendar, cluster, fleet->hosts);
    for (size_t i = 0; i < ARRAY_LEN(fleet->scratch); i++)
        fleet->scratch[i] = NEW_ARRAY(amount, fleet->calendar.widest);
}

void fleet_free(struct fleet *fleet)
{
    for (size_t i = 0; i < fleet->count; i++) {
        bitset_free(&fleet->states[i].busy_cpus);
        bitset_free(&fleet->states[i].drained);
    }
    for (size_t i = 0; i < ARRAY_LEN(fleet->scratch); i++)
        free(fleet->scratch[i]);
    calendar_free(&fleet->calendar);
    podland_destroy(fleet->podland);
    hosts_destroy(fleet->hosts, fleet->count);
    heap_free(&fleet->by_next_step);
    bitset_free(&fleet->usable);
    bitset_free(&fleet->impaired);
    vec_free(&fleet->fresh);
    vec_free(&fleet->scratch_nodes);
    free(fleet->states);
    free(fleet->present);
    free(fleet->marks);
    free(fleet->journal);
}

static void record_change(struct fleet *fleet, uint32_t node, bool freed)
{
    bool usable = bitset_has(&fleet->usable, node);
    fleet->present[node] = usable ? fleet->calendar.nodes[node].steps.at[0].gist : nothing;
    uint64_t *last = &fleet->states[node].last_change;
    if (fleet_remembers(fleet, *last))
        fleet->journal[*last & (fleet->journal_size - 1)].present = nothing;
    *last = fleet->changes++;
    fleet->journal[*last & (fleet->journal_size - 1)] =
        (struct change){fleet->present[node], node, freed};
}

static void record_gain(struct fleet *fleet, uint32_t node)
{
    fleet->gains++;
    if (!fleet->states[node].fresh)
        vec_push(&fleet->fresh, node);
    fleet->states[node].fresh = true;
}

static void index_next_step(struct fleet *fleet, uint32_t node)
{
    const struct timeline *line = &fleet->calendar.nodes[node];
    struct node_state *state = &fleet->states[node];
    if (line->steps.count == 1) {
        heap_remove(&fleet->by_next_step, &state->by_next_step);
    } else if (!heap_holds(&state->by_next_step) || state->next_step != line->steps.at[1].time) {
        state->next_step = line->steps.at[1].time;
        heap_place(&fleet->by_next_step, &state->by_next_step);
    }
}

void fleet_set_usable(struct fleet *fleet, uint32_t node, bool usable)
{
    (usable ? bitset_add : bitset_remove)(&fleet->usable, node);
    record_change(fleet, node, usable);
    if (usable)
        record_gain(fleet, node);
}

void fleet_touch(struct fleet *fleet, uint32_t node)
{
    record_change(fleet, node, false);
}

void fleet_announce(struct fleet *fleet, concern_set concerns)
{
    fleet->gains++;
    fleet->concerns_fresh |= concerns;
    for (; concerns; concerns &= concerns - 1)
        fleet->tidings[__builtin_ctzll(concerns)]++;
}

static concern_set news_of(const struct ties *ties, int sign)
{
    return ties->gang ? pods_news(ties->gang->land, sign, ties->gang->shuns) : ties->concerns;
}

void fleet_announce_ties(struct fleet *fleet, int sign, const struct ties *ties)
{
    concern_set news = news_of(ties, sign);
    if (news)
        fleet_announce(fleet, news);
}

/* A job that arrives with a tag is news too, to those that wait to be near one. So is a pod. */
static void follow_ties(struct fleet *fleet, int sign, const struct ties *ties, bool by_plan)
{
    if (!by_plan && (sign < 0 || ties->has_tags || ties->gang))
        fleet_announce_ties(fleet, sign, ties);
    else if (sign < 0)
        fleet->concerns_fresh |= news_of(ties, sign);
}

void fleet_hold(struct fleet *fleet, int sign, const struct claim *claim, bool by_plan)
{
    calendar_hold(&fleet->calendar, sign, claim);
    vec_each (grant, &claim->allocation->grants) {
        index_next_step(fleet, grant->node);
        if (sign < 0 || claim->span.from == PRESENT)
            record_change(fleet, grant->node, sign < 0 && !by_plan);
        if (sign < 0)
            record_gain(fleet, grant->node);
        fleet->work += HOLD_NS;
    }
    if (sign < 0 && claim->licenses) {
        fleet->licenses_fresh = true;
        fleet->upheavals += !by_plan;
    }
    if (claim->ties)
        follow_ties(fleet, sign, claim->ties, by_plan);
}

void fleet_settle(struct fleet *fleet, int sign, const struct bitset *nodes, struct span span,
                  struct tenant tenant)
{
    bitset_each (node, nodes) {
        timeline_settle(&fleet->calendar.nodes[node], sign, span, tenant);
        record_change(fleet, node, true);
        record_gain(fleet, node);
    }
}

node_vec *fleet_scratch_nodes(struct fleet *fleet)
{
    fleet->scratch_nodes.count = 0;
    return &fleet->scratch_nodes;
}

static void prefetch_ends(const void *start, size_t size)
{
    __builtin_prefetch(start);
    __builtin_prefetch((const char *)start + size - 1);
}

void fleet_prefetch(const struct fleet *fleet, const node_vec *nodes)
{
    vec_each (node, nodes) {
        prefetch_ends(&fleet->calendar.nodes[*node], sizeof(struct timeline));
        prefetch_ends(&fleet->hosts[*node], sizeof(struct host));
    }
    vec_each (node, nodes) {
        const struct timeline *line = &fleet->calendar.nodes[*node];
        prefetch_ends(line->rooms.at, line->width * sizeof(amount));
        __builtin_prefetch(line->steps.at);
    }
}

gist fleet_fresh_gist(const struct fleet *fleet)
{
    gist most = nothing;
    vec_each (node, &fleet->fresh)
        most = gist_max(most, fleet->present[*node]);
    return most;
}

void fleet_clear_fresh(struct fleet *fleet)
{
    vec_each (node, &fleet->fresh)
        fleet->states[*node].fresh = false;
    fleet->fresh.count = 0;
    fleet->licenses_fresh = false;
    fleet->concerns_fresh = 0;
}

seconds fleet_next_step(const struct fleet *fleet)
{
    const struct heap_node *top = heap_top(&fleet->by_next_step);
    return top ? state_of(top)->next_step : NEVER;
}

/* Returns how many nodes it added from that branch of the heap. */
static size_t add_changing(const struct fleet *fleet, size_t branch, seconds time, node_vec *nodes)
{
    if (branch >= fleet->by_next_step.slots.count)
        return 0;
    const struct node_state *state = state_of(fleet->by_next_step.slots.at[branch].node);
    if (state->next_step > time)
        return 0;
    vec_push(nodes, (uint32_t)(state - fleet->states));
    return 1 + add_changing(fleet, 2 * branch + 1, time, nodes) +
           add_changing(fleet, 2 * branch + 2, time, nodes);
}

bool fleet_changing_by(const struct fleet *fleet, seconds time, node_vec *nodes)
{
    return add_changing(fleet, 0, time, nodes) == fleet->by_next_step.slots.count;
}
