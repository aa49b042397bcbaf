#include "sched/preempt/leads.h"

enum {
    FIRST_BATCH = 4,
    GROWTH = 8,
    LEAD_NS = 15,
};

void leads_init(struct leads *leads, const struct search *search)
{
    const struct hunt *hunt = search->hunt;
    *leads = (struct leads){.search = search,
                            .batch_size = FIRST_BATCH + hunt->demand->shapes.at->min_nodes};
    for (int needs_victims = 0; needs_victims < 2; needs_victims++) {
        struct bitset *left = &leads->left[needs_victims];
        bitset_copy(left, needs_victims ? &hunt->worth : &hunt->open);
        bitset_subtract(left, &hunt->spoilt);
        if (search->view.closed)
            bitset_subtract(left, search->view.closed);
        if (search->view.enclave)
            bitset_intersect(left, &search->view.enclave->reservation.nodes);
    }
}

void leads_free(struct leads *leads)
{
    bitset_free(&leads->left[false]);
    bitset_free(&leads->left[true]);
    vec_free(&leads->batch);
}

static struct lead lead_at(const struct search *search, uint32_t node, bool needs_victims)
{
    const struct appraisal *appraisal = &search->hunt->nodes[node];
    const struct shape *shape = search->hunt->demand->shapes.at;
    bool is_unwanted = shape->has_preference && !bitset_has(&shape->preferred, node);
    bool is_optional = !shape->required_count || !bitset_has(&shape->required, node);
    int64_t standing = (int64_t)is_unwanted << 32 | shape->weight_ranks[node];
    struct lead lead = {
        .key = {is_optional * 2 + (!search->weight_first && needs_victims), standing, needs_victims,
                -(int64_t)appraisal->most.of[WORKERS] - appraisal->most.of[LOOSE_DEVICES]},
        .node = node,
        .weight_rank = shape->weight_ranks[node],
        .needs_victims = needs_victims,
    };
    for (size_t part = 0; needs_victims && part < TOLL_PARTS; part++)
        lead.key[ARRAY_LEN(lead.key) - TOLL_PARTS + part] = appraisal->toll[part];
    return lead;
}

static int compare_leads(const void *left, const void *right)
{
    const struct lead *a = left, *b = right;
    for (size_t i = 0; i < ARRAY_LEN(a->key); i++)
        if (a->key[i] != b->key[i])
            return COMPARE(a->key[i], b->key[i]);
    return COMPARE(a->node, b->node);
}

static int compare_last_first(const void *a, const void *b)
{
    return compare_leads(b, a);
}

static void keep_the_best(struct leads *leads)
{
    vec_sort(&leads->batch, compare_leads);
    leads->batch.count = MIN(leads->batch.count, leads->batch_size);
}

/* Most searches need only the first few, so the rest are not sorted. */
static void draw_batch(struct leads *leads)
{
    bool is_full = false;
    for (int needs_victims = 0; needs_victims < 2; needs_victims++) {
        bitset_each (node, &leads->left[needs_victims]) {
            struct lead lead = lead_at(leads->search, (uint32_t)node, needs_victims);
            leads->search->sched->fleet.work += LEAD_NS;
            if (is_full && compare_leads(&lead, &leads->batch.at[leads->batch_size - 1]) > 0)
                continue;
            vec_push(&leads->batch, lead);
            if (leads->batch.count == 2 * leads->batch_size) {
                keep_the_best(leads);
                is_full = true;
            }
        }
    }
    keep_the_best(leads);
    vec_sort(&leads->batch, compare_last_first);
    vec_each (lead, &leads->batch)
        bitset_remove(&leads->left[lead->needs_victims], lead->node);
    leads->batch_size *= GROWTH;
}

const struct lead *leads_peek(struct leads *leads)
{
    if (!leads->batch.count)
        draw_batch(leads);
    return leads->batch.count ? &vec_last(&leads->batch) : NULL;
}

void leads_drop(struct leads *leads)
{
    leads->batch.count--;
}
