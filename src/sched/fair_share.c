#include "sched/fair_share.h"

#include <math.h>

#include "base/sizes.h"

/* An association among those that it shares its parent's allotment with. */
struct sibling {
    const struct association *association;
    double level;
};

struct reckoning {
    fair_shares *shares;
    struct meters *meters;
    const struct priority_settings *settings;
    const tres_vec *capacity;
    double total_usage;
    VEC(struct sibling) siblings; /* a stack, with a run for each level that is being visited */
    size_t users, unranked;
    size_t rank; /* of the last user, or 0 if the next is not tied with them */
};

static struct fair_share *share_of(const struct reckoning *reckoning,
                                   const struct association *association)
{
    return &reckoning->shares->at[association->index];
}

static bool is_user(const struct association *association)
{
    return *association->record->user;
}

static double ratio(double part, double whole)
{
    return whole > 0 ? part / whole : 0;
}

/* ---- Usage ---- */

static double usage_of(const struct reckoning *reckoning, struct meter *meter)
{
    if (!reckoning->settings->by_dominant_resource || !reckoning->capacity->count)
        return meter_used(reckoning->meters, meter, TRES_BILLING) / MILLI;
    double dominant = 0;
    vec_each (count, reckoning->capacity)
        dominant = MAX(
            dominant, ratio(meter_used(reckoning->meters, meter, count->id), (double)count->milli));
    return dominant;
}

static bool take_stock(struct reckoning *reckoning, const struct association *association)
{
    struct fair_share *share = share_of(reckoning, association);
    struct meter *meter = association_meter(reckoning->meters, association);
    share->usage = usage_of(reckoning, meter);
    share->counts =
        association->is_listed || share->has_jobs || share->usage > 0 || meter_is_running(meter);
    vec_each (child, &association->children)
        share->counts |= take_stock(reckoning, *child);
    reckoning->users += share->counts && is_user(association);
    return share->counts;
}

/* ---- Levels ---- */

struct totals {
    double shares, usage;
};

/* An account with Fairshare=parent is no level: its children stand among its siblings. */
static void gather(struct reckoning *reckoning, const struct association *account,
                   struct totals *totals)
{
    vec_each (child, &account->children) {
        const struct fair_share *share = share_of(reckoning, *child);
        const AssociationRecord *record = (*child)->record;
        if (!share->counts)
            continue;
        if (record->shares_with_parent && !is_user(*child)) {
            struct fair_share *own = share_of(reckoning, *child);
            own->normal_shares = share_of(reckoning, account)->normal_shares;
            own->effective_usage = share_of(reckoning, account)->effective_usage;
            own->factor = share_of(reckoning, account)->factor;
            gather(reckoning, *child, totals);
            continue;
        }
        vec_push(&reckoning->siblings, (struct sibling){.association = *child});
        totals->shares += record->shares_with_parent ? 0 : record->shares;
        totals->usage += share->usage;
    }
}

/* ---- Fair Tree ---- */

static void push_level(struct reckoning *reckoning, const struct association *account)
{
    size_t first = reckoning->siblings.count;
    struct totals totals = {0};
    gather(reckoning, account, &totals);
    for (size_t i = first; i < reckoning->siblings.count; i++) {
        struct sibling *sibling = &reckoning->siblings.at[i];
        const AssociationRecord *record = sibling->association->record;
        struct fair_share *share = share_of(reckoning, sibling->association);
        share->effective_usage = ratio(share->usage, totals.usage);
        share->normal_shares = record->shares_with_parent
                                   ? share_of(reckoning, account)->normal_shares
                                   : ratio(record->shares, totals.shares);
        if (record->shares_with_parent || (record->shares && share->effective_usage <= 0))
            share->level = INFINITY;
        else
            share->level = ratio(share->normal_shares, share->effective_usage);
        sibling->level = share->level;
    }
}

/* The most under-served first, and among equals users before accounts. */
static int compare_siblings(const void *left, const void *right)
{
    const struct sibling *a = left, *b = right;
    if (a->level != b->level)
        return COMPARE(b->level, a->level);
    return COMPARE(is_user(b->association), is_user(a->association));
}

static void rank_user(struct reckoning *reckoning, const struct association *user)
{
    if (!reckoning->rank)
        reckoning->rank = reckoning->unranked;
    reckoning->unranked--;
    double factor = (double)reckoning->rank / (double)reckoning->users;
    for (; user && share_of(reckoning, user)->factor < factor; user = user->parent)
        share_of(reckoning, user)->factor = factor;
}

/* Ranks the siblings from `first` on, and all beneath them, and pops them. Accounts that tie are
 * one level, and a user who ties with them ties with the best of their users. */
static void rank_level(struct reckoning *reckoning, size_t first)
{
    size_t end = reckoning->siblings.count;
    if (end - first > 1)
        qsort(reckoning->siblings.at + first, end - first, sizeof(struct sibling),
              compare_siblings);
    for (size_t i = first; i < end; i++) {
        struct sibling sibling = reckoning->siblings.at[i];
        if (is_user(sibling.association))
            rank_user(reckoning, sibling.association);
        else
            push_level(reckoning, sibling.association);
        if (i + 1 < end && reckoning->siblings.at[i + 1].level == sibling.level)
            continue;
        if (reckoning->siblings.count > end)
            rank_level(reckoning, end);
        reckoning->rank = 0;
    }
    reckoning->siblings.count = first;
}

/* ---- The classic formulas ---- */

/* An association that errs the other way from its account is held less to its own account. */
static double oblivious_ratio(double parents, double own)
{
    if (parents <= 0 || own <= 0)
        return 0;
    double against = 5 * log(parents);
    return parents * pow(own, against * log(own) > 0 ? 1 : 1 / (1 + against * against));
}

static void divide(struct reckoning *reckoning, const struct association *account)
{
    const struct fair_share *parent = share_of(reckoning, account);
    size_t first = reckoning->siblings.count;
    struct totals totals = {0};
    gather(reckoning, account, &totals);
    while (reckoning->siblings.count > first) {
        const struct association *child = vec_pop(&reckoning->siblings).association;
        struct fair_share *share = share_of(reckoning, child);
        double part =
            child->record->shares_with_parent ? 1 : ratio(child->record->shares, totals.shares);
        double usage = ratio(share->usage, reckoning->total_usage);
        share->normal_shares = account->parent ? parent->normal_shares * part : part;
        if (child->record->shares_with_parent)
            share->effective_usage = parent->effective_usage;
        else if (!account->parent)
            share->effective_usage = usage;
        else if (reckoning->settings->is_depth_oblivious)
            share->effective_usage =
                share->normal_shares *
                oblivious_ratio(ratio(parent->effective_usage, parent->normal_shares),
                                ratio(ratio(share->usage, totals.usage), part));
        else
            share->effective_usage = usage + (parent->effective_usage - usage) * part;
        if (share->normal_shares > 0)
            share->factor = exp2(-share->effective_usage / share->normal_shares /
                                 reckoning->settings->dampening);
        divide(reckoning, child);
    }
}

/* ---- The table ---- */

void fair_shares_prepare(fair_shares *shares, const struct roster *roster)
{
    shares->count = 0;
    vec_reserve(shares, roster->associations.count);
    shares->count = roster->associations.count;
    memset(shares->at, 0, shares->count * sizeof *shares->at);
}

void fair_shares_compute(fair_shares *shares, const struct roster *roster, struct meters *meters,
                         const struct priority_settings *settings, const tres_vec *capacity)
{
    struct reckoning reckoning = {shares, meters, settings, .capacity = capacity};
    take_stock(&reckoning, roster->root);
    struct fair_share *root = share_of(&reckoning, roster->root);
    reckoning.total_usage = root->usage;
    reckoning.unranked = reckoning.users;
    root->effective_usage = 1;
    if (settings->without_fair_tree) {
        root->normal_shares = 1;
        root->factor = exp2(-1.0 / settings->dampening);
        divide(&reckoning, roster->root);
    } else {
        push_level(&reckoning, roster->root);
        rank_level(&reckoning, 0);
    }
    vec_free(&reckoning.siblings);
}

double fair_share_factor(const fair_shares *shares, const struct association *association)
{
    for (; association; association = association->parent)
        if (association->index < shares->count && shares->at[association->index].counts)
            return shares->at[association->index].factor;
    return 0;
}
