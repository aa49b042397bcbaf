/* The rules that count a job's nodes or workers in each domain.
 *
 * The offers are put in the order that a greedy choice would take them, and a depth-first search
 * takes each if it can. Bounds on each domain turn it back at once from most dead ends, so its
 * first try is usually its last; on small clusters it tries everything. choose() has the last word.
 */
#include "sched/topology/arrange.h"
#include "sched/topology/groups.h"
#include "sched/topology/spread.h"

enum {
    MOST_STEPS = 50000,
    STEPS_PER_OFFER = 4, /* that each number of nodes gets, however many have been spent */
    STEP_NS = 15,
};

/* One domain, in the search. */
struct tally {
    int64_t nodes, undecided;
    int64_t held; /* the workers that its chosen offers can take */
    int64_t room; /* those, and what the undecided can */
    int64_t most_crossing;
};

/* One rule, in the search. */
struct axis {
    const struct set_rule *rule;
    struct tally *tallies;
    size_t tally_count;
    struct tally **of_offers;
    struct evenness spread;
    struct quota_range range;
    /* Sums over the tallies. */
    int64_t used, reach, unsettled, doomed;
    /* The same for SET_CROSSING. A domain with more nodes than may cross its uplink must hold
     * the bulk of the job, so there can be only one, and it limits the job's size. */
    int64_t bulks, most_with_bulk;
    int64_t stranded; /* room for workers on nodes that the uplinks put out of reach */
};

struct search {
    struct view *view;
    const struct shape *shape;
    offer_vec offers; /* copies, in order; those before `next` have been decided */
    size_t next;
    VEC(struct axis) axes;
    int64_t fewest, most; /* nodes */
    int64_t nodes, held[DEALT_KINDS], room[DEALT_KINDS];
    int64_t steps_left;
    bool given_up;
    offer_vec chosen;
    struct arena arena;
};

/* ---- What a rule makes of one domain ---- */

/* Whether the rest of the job could be few enough nodes to cross the domain's uplink. */
static bool may_hold_bulk(const struct search *search, const struct tally *tally, int64_t available)
{
    const struct shape *shape = search->shape;
    int64_t outside = MIN(tally->most_crossing, search->most);
    return available + outside >= search->fewest &&
           tally->room + outside * shape->most.of[WORKERS] >= shape->total.of[WORKERS];
}

/* The most nodes that it can still come to have. */
static int64_t reach_of(const struct search *search, const struct axis *axis,
                        const struct tally *tally)
{
    int64_t available = MIN(tally->nodes + tally->undecided, search->most);
    switch (axis->rule->kind) {
    case SET_ACROSS:
        return MIN(available, axis->range.high / search->shape->least.of[WORKERS]);
    case SET_SEGMENT:
        return available - available % axis->rule->count;
    case SET_CROSSING:
        return may_hold_bulk(search, tally, available) ? available
                                                       : MIN(available, tally->most_crossing);
    default:
        return available;
    }
}

/* Adds the domain to the axis's sums, or takes it out. */
static void weigh(const struct search *search, struct axis *axis, const struct tally *tally,
                  int64_t sign)
{
    int64_t reach = reach_of(search, axis, tally);
    bool is_cut = axis->rule->kind == SET_SEGMENT && tally->nodes % axis->rule->count;
    axis->used += sign * (tally->nodes > 0);
    axis->reach += sign * reach;
    axis->unsettled += sign * (is_cut || tally->held < axis->range.low);
    axis->doomed += sign * (tally->nodes > reach || tally->room < axis->range.low);
    if (axis->rule->kind != SET_CROSSING)
        return;
    int64_t addable = MAX(reach - tally->nodes, 0) * search->shape->most.of[WORKERS];
    axis->stranded += sign * MAX(tally->room - tally->held - addable, 0);
    if (tally->nodes > tally->most_crossing) {
        axis->bulks += sign;
        axis->most_with_bulk += sign * (tally->nodes + tally->most_crossing);
    }
}

/* ---- Steps ---- */

/* Decides the offer as its `chosen` says, or with a sign of -1 takes that back. */
static void decide(struct search *search, size_t index, int64_t sign)
{
    const struct offer *offer = &search->offers.at[index];
    int64_t in = sign * offer->chosen, out = sign - in;
    search->nodes += in;
    for (int kind = 0; kind < DEALT_KINDS; kind++) {
        search->held[kind] += in * offer->most.of[kind];
        search->room[kind] -= out * offer->most.of[kind];
    }
    vec_each (axis, &search->axes) {
        struct tally *tally = axis->of_offers[index];
        if (!tally) {
            axis->reach -= out;
            continue;
        }
        weigh(search, axis, tally, -1);
        tally->nodes += in;
        tally->undecided -= sign;
        tally->held += in * offer->most.of[WORKERS];
        tally->room -= out * offer->most.of[WORKERS];
        weigh(search, axis, tally, 1);
    }
}

static void advance(struct search *search, bool chosen)
{
    search->offers.at[search->next].chosen = chosen;
    decide(search, search->next++, 1);
    search->steps_left--;
    search->view->fleet->work += STEP_NS;
}

static bool overfills_an_uplink(const struct search *search, const struct axis *axis)
{
    return axis->bulks > 1 || (axis->bulks && search->nodes > axis->most_with_bulk) ||
           search->room[WORKERS] - axis->stranded < search->shape->total.of[WORKERS];
}

static bool has_hope(const struct search *search)
{
    const struct shape *shape = search->shape;
    for (int kind = 0; kind < DEALT_KINDS; kind++) {
        int64_t addable = (search->most - search->nodes) * shape->most.of[kind];
        if (MIN(search->room[kind], search->held[kind] + addable) < shape->total.of[kind])
            return false;
    }
    vec_each (axis, &search->axes)
        if (axis->doomed || axis->reach < search->fewest || overfills_an_uplink(search, axis) ||
            axis->unsettled > search->most - search->nodes ||
            (axis->rule->kind == SET_SWITCHES && axis->used > axis->rule->count))
            return false;
    return true;
}

/* Whether the next offer would fare just as the one before it did. */
static bool is_twin(const struct search *search)
{
    const struct offer *offer = &search->offers.at[search->next], *before = offer - 1;
    vec_each (axis, &search->axes)
        if (axis->of_offers[search->next] != axis->of_offers[search->next - 1])
            return false;
    return !search->shape->contiguous && !search->shape->constraint.quotas.count &&
           !search->shape->constraint.choices.count && !offer->forced &&
           !memcmp(&offer->most, &before->most, sizeof offer->most);
}

/* Gives up the latest offer that was taken by choice. False if there is none. */
static bool retreat(struct search *search)
{
    while (search->next) {
        decide(search, --search->next, -1);
        const struct offer *offer = &search->offers.at[search->next];
        if (offer->chosen && !offer->forced && search->steps_left > 0) {
            do
                advance(search, false);
            while (search->next < search->offers.count && is_twin(search));
            return true;
        }
    }
    return false;
}

/* ---- A whole choice ---- */

static bool looks_complete(const struct search *search)
{
    if (search->nodes < search->fewest || !search->next ||
        !search->offers.at[search->next - 1].chosen ||
        (search->next < search->offers.count && search->offers.at[search->next].forced))
        return false;
    for (int kind = 0; kind < DEALT_KINDS; kind++)
        if (search->held[kind] < search->shape->total.of[kind])
            return false;
    vec_each (axis, &search->axes)
        if (axis->unsettled)
            return false;
    return true;
}

static bool accept(struct search *search)
{
    offer_vec *chosen = &search->chosen;
    chosen->count = 0;
    for (size_t i = 0; i < search->next; i++) {
        if (search->offers.at[i].chosen) {
            vec_push(chosen, search->offers.at[i]);
            vec_last(chosen).forced = true;
        }
    }
    search->steps_left -= (int64_t)chosen->count;
    VEC(struct evenness) spreads = {0};
    vec_each (axis, &search->axes)
        if (axis->rule->kind == SET_ACROSS)
            vec_push(&spreads, axis->spread);
    bool accepted =
        choose(search->shape, chosen) == CHOICE_MADE &&
        (!spreads.count || spread_workers(search->view->fleet, search->shape, spreads.at,
                                          spreads.count, chosen, &search->steps_left));
    vec_free(&spreads);
    return accepted;
}

/* ---- Before the first step ---- */

static int compare_descending(const void *a, const void *b)
{
    return COMPARE(*(const int64_t *)b, *(const int64_t *)a);
}

/* Whether the largest domains, as many as the rule allows, have the nodes and the workers. */
static bool few_may_do(const struct search *search, const struct axis *axis)
{
    int64_t *sizes = NEW_ARRAY(int64_t, axis->tally_count + 1);
    bool may_do = true;
    for (int by_workers = 0; by_workers < 2; by_workers++) {
        for (size_t i = 0; i < axis->tally_count; i++)
            sizes[i] = by_workers ? axis->tallies[i].room : axis->tallies[i].undecided;
        qsort(sizes, axis->tally_count, sizeof *sizes, compare_descending);
        int64_t sum = 0;
        for (size_t i = 0; i < MIN(axis->tally_count, axis->rule->count); i++)
            sum += sizes[i];
        may_do &= sum >= (by_workers ? search->shape->total.of[WORKERS] : search->fewest);
    }
    free(sizes);
    return may_do;
}

/* Finds the range of workers for a domain. False if they cannot all be in it. */
static bool set_range(const struct search *search, struct axis *axis)
{
    const struct shape *shape = search->shape;
    int64_t least = shape->least.of[WORKERS], total = shape->total.of[WORKERS];
    int64_t each = least == shape->most.of[WORKERS] ? least : 1;
    int64_t workers = total ? total : search->fewest * each;
    axis->range = spread_range(&axis->spread, workers, each);
    axis->range.high = spread_range(&axis->spread, total ? total : search->most * each, each).high;

    int64_t emptiest = axis->tally_count < axis->spread.domains ? 0 : INT32_MAX, room = 0;
    for (size_t i = 0; i < axis->tally_count; i++)
        emptiest = MIN(emptiest, axis->tallies[i].room);
    axis->range.high = MIN(axis->range.high, emptiest + axis->spread.skew / each * each);
    for (size_t i = 0; i < axis->tally_count; i++)
        room += MIN(axis->tallies[i].room, axis->range.high);
    int64_t nodes = DIV_CEIL(axis->range.low, shape->most.of[WORKERS]) * axis->spread.domains;
    return axis->range.low <= MIN(emptiest, axis->range.high) && room >= workers &&
           nodes <= search->most;
}

static bool begin_axis(const struct search *search, struct axis *axis)
{
    uint32_t count = axis->rule->count;
    if ((axis->rule->kind == SET_ACROSS && !set_range(search, axis)) ||
        (axis->rule->kind == SET_SWITCHES && !few_may_do(search, axis)) ||
        (axis->rule->kind == SET_SEGMENT && search->most / count * count < search->fewest))
        return false;
    axis->used = axis->unsettled = axis->doomed = 0;
    axis->bulks = axis->most_with_bulk = axis->stranded = 0;
    axis->reach = (int64_t)search->offers.count;
    for (size_t i = 0; i < axis->tally_count; i++) {
        axis->reach -= axis->tallies[i].undecided; /* which leaves the offers in no domain */
        weigh(search, axis, &axis->tallies[i], 1);
    }
    return true;
}

/* For a choice of so many nodes. One that fails leaves every offer undecided. */
static bool search_between(struct search *search, int64_t fewest, int64_t most)
{
    search->fewest = fewest;
    search->most = most;
    vec_each (axis, &search->axes)
        if (!begin_axis(search, axis))
            return false;
    search->steps_left = MAX(search->steps_left, STEPS_PER_OFFER * (int64_t)search->offers.count);
    for (;;) {
        bool goes_on = has_hope(search);
        if (goes_on && looks_complete(search) && accept(search))
            return true;
        if (goes_on && search->nodes < most && search->next < search->offers.count &&
            search->steps_left > 0)
            advance(search, true);
        else if (!retreat(search))
            break;
    }
    search->given_up |= search->steps_left <= 0;
    return false;
}

static bool search_all_sizes(struct search *search)
{
    const struct shape *shape = search->shape;
    int64_t fewest = shape->min_nodes, most = MIN(shape->max_nodes, search->offers.count);
    if (shape->wide) {
        for (int64_t nodes = most; nodes >= fewest; nodes--)
            if (search_between(search, nodes, nodes))
                return true;
        return false;
    }
    /* With --gpus alone, each node is a worker, and there are to be enough of them to spread. */
    vec_each (axis, &search->axes)
        if (!shape->total.of[WORKERS])
            fewest = MAX(fewest, MIN(axis->spread.domains, shape->max_nodes));
    return fewest <= most && search_between(search, fewest, most);
}

/* A job that could make do with fewer nodes is spread as evenly as can be all the same. */
static bool search_most_even(struct search *search)
{
    bool is_free = search->shape->least.of[WORKERS] < search->shape->most.of[WORKERS];
    for (uint64_t skew = is_free && !search->shape->wide ? 1 : UINT32_MAX;; skew *= 2) {
        bool is_last = true;
        vec_each (axis, &search->axes) {
            if (axis->rule->kind == SET_ACROSS) {
                axis->spread.skew = (uint32_t)MIN(skew, axis->rule->count);
                is_last &= skew >= axis->rule->count;
            }
        }
        search->given_up = false;
        if (search_all_sizes(search))
            return true;
        if (is_last)
            return false;
        if (skew >= search->shape->total.of[WORKERS])
            skew = UINT32_MAX;
    }
}

/* ---- Setting up ---- */

static bool is_in_scope(const struct view *view, const struct scope *scope, size_t node)
{
    for (; scope; scope = scope->outer)
        if (scope->domain ? scope->domain->level->of_node[node] != scope->domain
                          : !bitset_has(scope->fabric, node))
            return false;
    return !view->enclave || bitset_has(&view->enclave->reservation.nodes, node);
}

/* The domains that could hold any of the job where it is confined, were they up and idle. */
static uint32_t count_domains(const struct search *search, const struct set_rule *rule,
                              const struct scope *scope)
{
    const struct bitset *eligible = &search->shape->eligible;
    if (!scope && !search->view->enclave)
        return rule->domains;
    struct bitset domains = {0};
    if (scope && scope->domain) {
        vec_each (node, &scope->domain->nodes)
            if (bitset_has(eligible, *node) && is_in_scope(search->view, scope, *node))
                bitset_add(&domains, rule->level->of_node[*node]->index);
    } else {
        bitset_each (node, eligible)
            if (is_in_scope(search->view, scope, node))
                bitset_add(&domains, rule->level->of_node[node]->index);
    }
    uint32_t count = (uint32_t)bitset_count(&domains);
    bitset_free(&domains);
    return count;
}

static void add_axis(struct search *search, const struct set_rule *rule, const struct scope *scope)
{
    const offer_vec *offers = &search->offers;
    uint32_t *marks = search->view->fleet->marks;
    size_t most_tallies = MIN(offers->count, rule->level->domains.count);
    struct axis axis = {
        .rule = rule,
        .tallies = ARENA_ARRAY(&search->arena, struct tally, most_tallies),
        .of_offers = ARENA_ARRAY(&search->arena, struct tally *, offers->count),
    };
    if (rule->kind == SET_ACROSS)
        axis.spread =
            (struct evenness){rule->level, count_domains(search, rule, scope), rule->count};
    for (size_t i = 0; i < offers->count; i++) {
        const struct domain *domain = rule->level->of_node[offers->at[i].node];
        if (!domain)
            continue;
        if (!marks[domain->index])
            marks[domain->index] = (uint32_t)++axis.tally_count;
        struct tally *tally = axis.of_offers[i] = &axis.tallies[marks[domain->index] - 1];
        if (!tally->undecided++ && rule->most_crossing)
            tally->most_crossing = rule->most_crossing(search->view, search->shape, domain);
        tally->room += offers->at[i].most.of[WORKERS];
    }
    vec_each (offer, offers)
        if (rule->level->of_node[offer->node])
            marks[rule->level->of_node[offer->node]->index] = 0;
    vec_push(&search->axes, axis);
}

/* Reorders the offers so that the domains take turns, each going when it has the least. */
static void interleave(struct fleet *fleet, const struct level *level, offer_vec *offers)
{
    for (uint32_t i = 0; i < offers->count; i++) {
        struct offer *offer = &offers->at[i];
        uint32_t *ahead = &fleet->marks[level->of_node[offer->node]->index];
        offer->rank = (rank)*ahead << 32 | i;
        *ahead = (uint32_t)MIN((uint64_t)*ahead + offer->most.of[WORKERS], UINT32_MAX);
    }
    vec_each (offer, offers)
        fleet->marks[level->of_node[offer->node]->index] = 0;
    vec_sort(offers, offers_compare_ranks);
}

static void put_forced_first(offer_vec *offers)
{
    size_t forced = 0;
    for (size_t i = 0; i < offers->count; i++) {
        struct offer offer = offers->at[i];
        if (offer.forced) {
            memmove(offers->at + forced + 1, offers->at + forced, (i - forced) * sizeof offer);
            offers->at[forced++] = offer;
        }
    }
}

static int compare_narrowest_first(const void *left, const void *right)
{
    const struct level *a = *(const struct level *const *)left;
    const struct level *b = *(const struct level *const *)right;
    return a->domains.count != b->domains.count ? COMPARE(b->domains.count, a->domains.count)
                                                : COMPARE(a->index, b->index);
}

static void put_in_order(struct search *search, const struct set_rule *rules, size_t count)
{
    struct fleet *fleet = search->view->fleet;
    bool spreads = rules[0].kind == SET_ACROSS;
    VEC(const struct level *) levels = {0};
    for (size_t i = 0; i < count && rules[i].kind == rules[0].kind; i++)
        vec_push(&levels, rules[i].level);
    vec_sort(&levels, compare_narrowest_first);
    if (spreads)
        vec_sort(&search->offers, offers_compare_ranks);
    else if (levels.count)
        offers_order_compactly(fleet, search->shape, levels.at[0], &search->offers);
    put_forced_first(&search->offers);
    for (size_t i = 0; spreads && i < levels.count; i++) {
        interleave(fleet, levels.at[i], &search->offers);
        put_forced_first(&search->offers);
    }
    vec_free(&levels);
}

enum choice apportion(struct view *view, const struct shape *shape, const struct set_rule *rules,
                      size_t rule_count, const struct scope *scope, offer_vec *offers)
{
    if (offers->count < shape->min_nodes)
        return CHOICE_IMPOSSIBLE;
    struct search search = {view, shape, .steps_left = MOST_STEPS};
    offers_copy(&search.offers, offers);
    put_in_order(&search, rules, rule_count);
    vec_each (offer, &search.offers)
        for (int kind = 0; kind < DEALT_KINDS; kind++)
            search.room[kind] += offer->most.of[kind];
    for (size_t i = 0; i < rule_count; i++)
        add_axis(&search, &rules[i], scope);

    bool made = search_most_even(&search);
    if (made)
        offers_adopt_choice(view->fleet, offers, &search.chosen);
    vec_free(&search.offers);
    vec_free(&search.chosen);
    vec_free(&search.axes);
    arena_free(&search.arena);
    return made ? CHOICE_MADE : search.given_up ? CHOICE_GIVEN_UP : CHOICE_IMPOSSIBLE;
}
