/* Choosing victims, with place() as the only judge of whether they are enough.
 *
 * 1. Gather: take nodes, best first, and lift their victims, until the job fits.
 * 2. Spare: put back each victim that it can do without. No more can be spared after that.
 * 3. Refine: where few jobs are in question, try every other set of them. */
#include "sched/preempt/leads.h"
#include "sched/preempt/rehearsal.h"

enum {
    MOST_EXACT = 12,
    /* After this many placements have failed, ever more nodes are taken between tries. */
    PATIENCE = 16,
};

struct choosing {
    struct search *search;
    struct rehearsal rehearsal;
    resident_vec victims; /* lifted, and taken off what their teams use */
    uint32_t worst_rank;  /* of the nodes that victims were gathered on */
};

static bool can_take(const struct choosing *choosing, const struct resident *resident)
{
    return !resident_is_leaving(resident) &&
           hunter_can_take(choosing->search->sched, choosing->search->hunter, resident);
}

static uint32_t rank_of(const struct choosing *choosing, uint32_t node)
{
    return choosing->search->hunter->demand->shapes.at->weight_ranks[node];
}

/* What a victim frees elsewhere may spare another. */
static void open_nodes_of(struct choosing *choosing, const struct resident *resident)
{
    vec_each (grant, &resident->ticket->job->allocation->grants)
        if (!choosing->search->weight_first ||
            rank_of(choosing, grant->node) <= choosing->worst_rank)
            rehearsal_open(&choosing->rehearsal, grant->node);
}

static void take(struct choosing *choosing, struct resident *resident)
{
    rehearsal_lift(&choosing->rehearsal, resident);
    team_count(resident->team, -1, &resident->ticket->tenure->tres);
    vec_push(&choosing->victims, resident);
}

static void spare(struct choosing *choosing, size_t index)
{
    struct resident *resident = choosing->victims.at[index];
    rehearsal_put_back(&choosing->rehearsal, resident);
    team_count(resident->team, 1, &resident->ticket->tenure->tres);
    choosing->victims.at[index] = vec_last(&choosing->victims);
    choosing->victims.count--;
}

static void keep_only(struct choosing *choosing, size_t count)
{
    while (choosing->victims.count > count)
        spare(choosing, choosing->victims.count - 1);
}

static void retake(struct choosing *choosing, const resident_vec *victims)
{
    keep_only(choosing, 0);
    vec_each (victim, victims)
        take(choosing, *victim);
}

static void copy(resident_vec *to, const resident_vec *from)
{
    to->count = 0;
    vec_each (resident, from)
        vec_push(to, *resident);
}

/* ---- Gathering ---- */

static bool wants_licenses_of(const struct choosing *choosing, const struct resident *resident)
{
    const struct search *search = choosing->search;
    const amount *wanted = search->hunter->demand->licenses;
    const amount *held = resident->ticket->request->licenses;
    for (size_t i = 0; wanted && held && i < search->sched->cluster->licenses.count; i++)
        if (wanted[i] && held[i])
            return true;
    return false;
}

static bool has_licenses(const struct search *search)
{
    return calendar_has_licenses(search->view.calendar, search->hunter->demand->licenses,
                                 search->view.span);
}

/* All holders that it may take, since which of them matters depends on the nodes. */
static bool gather_licenses(struct choosing *choosing)
{
    const struct sched *sched = choosing->search->sched;
    if (has_licenses(choosing->search))
        return true;
    list_each (holder, &sched->preemption->licensed, struct resident, licensed)
        rehearsal_pass_over(&choosing->rehearsal, holder);
    if (has_licenses(choosing->search) || !sched->cluster->settings.preempt.reclaim_licenses)
        return has_licenses(choosing->search);
    list_each (holder, &sched->preemption->licensed, struct resident, licensed) {
        if (wants_licenses_of(choosing, holder) && can_take(choosing, holder)) {
            take(choosing, holder);
            open_nodes_of(choosing, holder);
        }
    }
    return has_licenses(choosing->search);
}

/* Whether it could be in the way from afar: on a volume or an uplink, or by a tag. */
static bool is_rival(const struct choosing *choosing, const struct resident *resident)
{
    return ties_contend(choosing->search->hunter->demand->ties, resident->ticket->request->ties);
}

static void pass_over_the_tied(struct choosing *choosing)
{
    const struct ties *ties = choosing->search->hunter->demand->ties;
    if (!ties)
        return;
    list_each (other, &choosing->search->sched->preemption->tied, struct resident, tied)
        if (is_rival(choosing, other) || ties_lean_on(ties, other->ticket->request->ties))
            rehearsal_pass_over(&choosing->rehearsal, other);
}

/* All that it may take, like the holders of licences. Returns whether there were any. */
static bool take_rivals(struct choosing *choosing)
{
    size_t before = choosing->victims.count;
    if (choosing->search->hunter->demand->ties)
        list_each (other, &choosing->search->sched->preemption->tied, struct resident, tied)
            if (!other->is_lifted && is_rival(choosing, other) && can_take(choosing, other))
                take(choosing, other);
    return choosing->victims.count > before;
}

static void take_all_on(struct choosing *choosing, uint32_t node)
{
    vec_each (resident, &choosing->search->sched->preemption->residents[node])
        if (!(*resident)->is_lifted && can_take(choosing, *resident))
            take(choosing, *resident);
}

static bool falls_short(const struct choosing *choosing, uint32_t node)
{
    const struct portion *appraised = &choosing->search->hunt->nodes[node].most;
    return memcmp(&choosing->rehearsal.most[node], appraised, sizeof *appraised) != 0;
}

static void follow(struct choosing *choosing, struct lead lead)
{
    struct search *search = choosing->search;
    size_t before = choosing->victims.count;
    rehearsal_open(&choosing->rehearsal, lead.node);
    if (lead.needs_victims) {
        const resident_vec *picked = hunt_pick_victims(search->sched, search->hunter, lead.node);
        vec_each (victim, picked)
            take(choosing, *victim);
        if (falls_short(choosing, lead.node)) /* a booking may have those very devices */
            take_all_on(choosing, lead.node);
    }
    if (falls_short(choosing, lead.node))
        bitset_add(&search->hunt->hemmed, lead.node);
    if (!choosing->rehearsal.most[lead.node].of[WORKERS]) {
        keep_only(choosing, before);
        bool is_final = lead.needs_victims || !bitset_has(&search->hunt->worth, lead.node);
        if (is_final && !before && search->may_spoil)
            bitset_add(&search->hunt->spoilt, lead.node);
        return;
    }
    if (lead.needs_victims || search->weight_first)
        choosing->worst_rank = MAX(choosing->worst_rank, lead.weight_rank);
    for (size_t i = before; i < choosing->victims.count; i++)
        open_nodes_of(choosing, choosing->victims.at[i]);
}

static bool gather(struct choosing *choosing)
{
    struct leads leads;
    leads_init(&leads, choosing->search);
    bool fits = false;
    size_t failures = 0, to_pass_over = 0;
    for (const struct lead *next = leads_peek(&leads); next && !fits;) {
        struct lead lead = *next;
        int64_t holders = choosing->rehearsal.holders;
        size_t victims = choosing->victims.count;
        leads_drop(&leads);
        follow(choosing, lead);
        next = leads_peek(&leads);
        bool has_grown =
            holders != choosing->rehearsal.holders || victims != choosing->victims.count;
        bool ends_a_stage = !next || next->needs_victims != lead.needs_victims;
        if (!rehearsal_is_plausible(&choosing->rehearsal) || (!ends_a_stage && !has_grown))
            continue;
        if (!ends_a_stage && to_pass_over) {
            to_pass_over--;
            continue;
        }
        fits = rehearsal_fits(&choosing->rehearsal);
        failures++;
        to_pass_over = ((size_t)1 << MIN(failures / PATIENCE, 20)) - 1;
    }
    leads_free(&leads);
    if (fits || (take_rivals(choosing) && rehearsal_fits(&choosing->rehearsal)))
        return true;

    /* What suits each node alone need not suit the rules that bind them together. */
    size_t gathered = choosing->victims.count;
    if (rehearsal_is_plausible(&choosing->rehearsal))
        bitset_each (node, &choosing->rehearsal.among)
            take_all_on(choosing, (uint32_t)node);
    return choosing->victims.count > gathered && rehearsal_fits(&choosing->rehearsal);
}

static bool eases(const struct choosing *choosing, const struct resident *resident,
                  const struct rule *rule)
{
    const struct charge *charge = resident->ticket->charge;
    return !resident->is_lifted && tres_get(charge->tres, rule->tres) &&
           charter_has_counter(charge->charter, rule->counter) &&
           !association_is_within(charge->charter->payer.association,
                                  choosing->search->hunter->team->association);
}

static const struct rule *rule_in_the_way(const struct search *search)
{
    return limits_hold(&search->view.allowance, search->hunter->demand).rule;
}

/* Takes other teams' borrowers, cheapest first, until the rule no longer holds the job. */
static bool ease(struct choosing *choosing, const struct rule *rule)
{
    struct search *search = choosing->search;
    resident_vec borrowers = {0};
    list_each (tenure, &search->sched->tenures, struct tenure, link)
        if (eases(choosing, tenure->resident, rule))
            vec_push(&borrowers, tenure->resident);
    vec_sort(&borrowers, residents_compare);
    bool is_eased = false;
    for (size_t i = 0; !is_eased && i < borrowers.count; i++) {
        if (can_take(choosing, borrowers.at[i])) {
            take(choosing, borrowers.at[i]);
            open_nodes_of(choosing, borrowers.at[i]);
            is_eased = rule_in_the_way(search) != rule;
        }
    }
    vec_free(&borrowers);
    return is_eased;
}

/* Room comes first, since those who must go for it may ease the limit too. */
static bool gather_for_the_held(struct choosing *choosing)
{
    struct search *search = choosing->search;
    list_each (leaver, &search->sched->preemption->leaving, struct resident, leaving)
        rehearsal_pass_over(&choosing->rehearsal, leaver);
    search->view.allowance.is_alone = true;
    bool has_room = gather(choosing);
    search->view.allowance.is_alone = false;
    if (!has_room)
        return false;
    search->was_denied = true;
    for (const struct rule *rule; (rule = rule_in_the_way(search));)
        if (!team_shares_limit(search->hunter->team, rule) || !ease(choosing, rule))
            return false;
    return rehearsal_fits(&choosing->rehearsal);
}

/* ---- Sparing ---- */

static bool is_on(const struct resident *resident, const struct bitset *nodes)
{
    vec_each (grant, &resident->ticket->job->allocation->grants)
        if (bitset_has(nodes, grant->node))
            return true;
    return false;
}

static void find_nodes(struct choosing *choosing, struct bitset *nodes)
{
    struct allocation *allocation = rehearsal_place(&choosing->rehearsal);
    for (size_t i = 0; allocation && i < allocation->grants.count; i++)
        bitset_add(nodes, allocation->grants.at[i].node);
    allocation_destroy(allocation);
}

/* At a stroke, since there may be thousands. */
static void spare_the_bystanders(struct choosing *choosing)
{
    struct bitset nodes = {0};
    resident_vec all = {0};
    find_nodes(choosing, &nodes);
    copy(&all, &choosing->victims);
    for (size_t i = all.count; i--;)
        if (!is_on(all.at[i], &nodes) && !wants_licenses_of(choosing, all.at[i]) &&
            !is_rival(choosing, all.at[i]))
            spare(choosing, i);
    if (all.count != choosing->victims.count && !rehearsal_fits(&choosing->rehearsal))
        retake(choosing, &all);
    bitset_free(&nodes);
    vec_free(&all);
}

static void spare_each(struct choosing *choosing)
{
    vec_sort(&choosing->victims, residents_compare);
    for (size_t i = choosing->victims.count; i--;) {
        struct resident *victim = choosing->victims.at[i];
        rehearsal_put_back(&choosing->rehearsal, victim);
        if (rehearsal_fits(&choosing->rehearsal))
            spare(choosing, i);
        else
            rehearsal_lift(&choosing->rehearsal, victim);
    }
}

/* ---- Refining ---- */

/* Fewest victims, then those on the nodes of lowest weight, then the cheapest. */
struct price {
    struct toll toll;
    int64_t ranks;
};

struct refining {
    struct choosing *choosing;
    resident_vec pool, best;
    struct price price; /* of `best` */
};

static void price_add(const struct choosing *choosing, struct price *price,
                      const struct resident *resident)
{
    uint32_t lowest = UINT32_MAX;
    vec_each (grant, &resident->ticket->job->allocation->grants)
        lowest = MIN(lowest, rank_of(choosing, grant->node));
    toll_add(&price->toll, 1, &resident->toll);
    price->ranks += lowest;
}

static bool is_cheaper(const struct price *a, const struct price *b)
{
    if (a->toll.of[TOLL_VICTIMS] == b->toll.of[TOLL_VICTIMS] && a->ranks != b->ranks)
        return a->ranks < b->ranks;
    return toll_compare(&a->toll, &b->toll) < 0;
}

/* The first `undecided` of the pool are lifted, and with them the job fits. */
static void explore(struct refining *refining, size_t undecided, struct price price)
{
    struct choosing *choosing = refining->choosing;
    if (!is_cheaper(&price, &refining->price))
        return;
    if (!undecided) {
        copy(&refining->best, &choosing->victims);
        refining->price = price;
        return;
    }
    struct resident *resident = refining->pool.at[undecided - 1];
    rehearsal_put_back(&choosing->rehearsal, resident);
    if (rehearsal_fits(&choosing->rehearsal))
        explore(refining, undecided - 1, price);
    if (can_take(choosing, resident)) {
        take(choosing, resident);
        price_add(choosing, &price, resident);
        explore(refining, undecided - 1, price);
        spare(choosing, choosing->victims.count - 1);
    }
    rehearsal_lift(&choosing->rehearsal, resident);
}

static void add_to_pool(struct refining *refining, struct resident *resident)
{
    vec_each (known, &refining->pool)
        if (*known == resident)
            return;
    if (refining->pool.count <= MOST_EXACT && can_take(refining->choosing, resident))
        vec_push(&refining->pool, resident);
}

/* The prey on those of the nodes that are no worse than it has had to take. False if too many. */
static bool fill_pool(struct refining *refining, const struct bitset *nodes)
{
    struct choosing *choosing = refining->choosing;
    const struct sched *sched = choosing->search->sched;
    copy(&refining->pool, &refining->best);
    bitset_each (node, nodes) {
        if (refining->pool.count > MOST_EXACT)
            return false;
        if (rank_of(choosing, (uint32_t)node) <= choosing->worst_rank)
            vec_each (resident, &sched->preemption->residents[node])
                add_to_pool(refining, *resident);
    }
    if (sched->cluster->settings.preempt.reclaim_licenses)
        list_each (holder, &sched->preemption->licensed, struct resident, licensed)
            if (wants_licenses_of(choosing, holder))
                add_to_pool(refining, holder);
    if (choosing->search->hunter->demand->ties)
        list_each (other, &sched->preemption->tied, struct resident, tied)
            if (is_rival(choosing, other))
                add_to_pool(refining, other);
    return refining->pool.count <= MOST_EXACT;
}

/* With no victims yet, it looks for any set: what teams can spare may defeat the gathering. */
static void refine(struct choosing *choosing)
{
    struct refining refining = {.choosing = choosing};
    struct bitset placed = {0};
    copy(&refining.best, &choosing->victims);
    vec_each (victim, &refining.best)
        price_add(choosing, &refining.price, *victim);
    if (refining.best.count)
        find_nodes(choosing, &placed);
    else
        refining.price.toll.of[TOLL_VICTIMS] = INT64_MAX;
    keep_only(choosing, 0);

    if (fill_pool(&refining, &choosing->search->hunt->worth) || fill_pool(&refining, &placed)) {
        vec_sort(&refining.pool, residents_compare);
        vec_each (resident, &refining.pool) {
            rehearsal_lift(&choosing->rehearsal, *resident);
            open_nodes_of(choosing, *resident);
        }
        if (rehearsal_fits(&choosing->rehearsal))
            explore(&refining, refining.pool.count, (struct price){0});
        vec_each (resident, &refining.pool)
            rehearsal_put_back(&choosing->rehearsal, *resident);
    }
    retake(choosing, &refining.best);
    bitset_free(&placed);
    vec_free(&refining.pool);
    vec_free(&refining.best);
}

struct allocation *victims_search(struct search *search, resident_vec *victims)
{
    struct choosing choosing = {.search = search};
    rehearsal_begin(&choosing.rehearsal, search);
    pass_over_the_tied(&choosing);
    if (!gather_licenses(&choosing) ||
        !(search->is_held ? gather_for_the_held : gather)(&choosing)) {
        keep_only(&choosing, 0);
        choosing.worst_rank = UINT32_MAX;
        if (search->hunter->team)
            refine(&choosing);
    } else if (choosing.victims.count) {
        spare_the_bystanders(&choosing);
        spare_each(&choosing);
        if (choosing.victims.count && choosing.victims.count <= MOST_EXACT)
            refine(&choosing);
    }
    struct allocation *allocation = rehearsal_place(&choosing.rehearsal);
    copy(victims, &choosing.victims);
    keep_only(&choosing, 0);
    rehearsal_end(&choosing.rehearsal);
    vec_free(&choosing.victims);
    return allocation;
}
