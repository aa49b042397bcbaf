/* The tree of associations as sshare shows it, as of this second. */
#include "base/sizes.h"
#include "base/text.h"
#include "model/message.h"
#include "sched/scheduler.h"

struct lister {
    struct sched *sched;
    struct arena *arena;
    ShareListing *listing;
    fair_shares shares;
    tres_vec *running; /* by association: TRES times the minutes that its running jobs have left */
};

static TresFigure *figure(const struct lister *lister, const char *tres, double milli)
{
    TresFigure *made = MESSAGE_NEW(lister->arena, tres_figure);
    made->tres = tres;
    made->value = milli / MILLI;
    return made;
}

static void total_running(struct lister *lister)
{
    struct sched *sched = lister->sched;
    list_each (tenure, &sched->tenures, struct tenure, link) {
        seconds left = MIN(MAX(tenure->held_until - sched->now, 0), (seconds)365 * DAY);
        double minutes = (double)left / MINUTE * tenure->usage_factor;
        for (const struct association *at = tenure->payer.association; at; at = at->parent)
            vec_each (count, &tenure->tres)
                tres_add(&lister->running[at->index], count->id,
                         (int64_t)MIN((double)count->milli * minutes, (double)PLENTY));
    }
}

static void add_minutes(const struct lister *lister, const struct association *association,
                        AssociationShare *row)
{
    struct arena *arena = lister->arena;
    struct meters *meters = lister->sched->meters;
    const string_vec *names = &lister->sched->roster->tres.by_id;
    for (size_t i = 0; i < association->record->n_limits; i++) {
        const Limit *limit = association->record->limits[i];
        if (limit->kind == LIMIT__KIND__GRP_TRES_MINS)
            MESSAGE_APPEND(arena, row, minutes_limit,
                           figure(lister, limit->tres, (double)limit->value));
    }
    for (tres_id id = 0; id < names->count; id++) {
        double used = meter_used(meters, association_meter(meters, association), id) / MINUTE;
        if (used > 0)
            MESSAGE_APPEND(arena, row, minutes_used, figure(lister, names->at[id], used));
    }
    vec_each (count, &lister->running[association->index])
        MESSAGE_APPEND(arena, row, minutes_running,
                       figure(lister, names->at[count->id], (double)count->milli));
}

/* Users before accounts, each by name. */
static int compare_children(const void *left, const void *right)
{
    const AssociationRecord *a = (*(struct association *const *)left)->record;
    const AssociationRecord *b = (*(struct association *const *)right)->record;
    const int by[] = {COMPARE(!*a->user, !*b->user), strcmp(a->account, b->account),
                      strcmp(a->user, b->user)};
    for (size_t i = 0; i < ARRAY_LEN(by); i++)
        if (by[i])
            return by[i];
    return strcmp(a->partition, b->partition);
}

static void list_beneath(const struct lister *lister, const struct association *association,
                         uint32_t depth)
{
    struct meters *meters = lister->sched->meters;
    const struct fair_share *share = &lister->shares.at[association->index];
    const AssociationRecord *record = association->record;
    if (!share->counts)
        return;
    double total = lister->shares.at[lister->sched->roster->root->index].usage;
    AssociationShare *row = MESSAGE_NEW(lister->arena, association_share);
    row->id = record->id;
    row->depth = depth;
    row->account = record->account;
    row->user = record->user;
    row->partition = record->partition;
    row->raw_shares = record->shares;
    row->shares_with_parent = record->shares_with_parent;
    row->normal_shares = share->normal_shares;
    row->raw_usage =
        meter_used(meters, association_meter(meters, association), TRES_BILLING) / MILLI;
    row->normal_usage = total > 0 ? share->usage / total : 0;
    row->effective_usage = share->effective_usage;
    row->level = share->level;
    row->factor = share->factor;
    add_minutes(lister, association, row);
    MESSAGE_APPEND(lister->arena, lister->listing, associations, row);

    VEC(struct association *) children = {0};
    vec_each (child, &association->children)
        vec_push(&children, *child);
    vec_sort(&children, compare_children);
    vec_each (child, &children)
        list_beneath(lister, *child, depth + 1);
    vec_free(&children);
}

ShareListing *sched_list_shares(struct sched *sched, struct arena *arena)
{
    size_t count = sched->roster->associations.count;
    struct lister lister = {sched, arena, MESSAGE_NEW(arena, share_listing),
                            .running = NEW_ARRAY(tres_vec, count)};
    ranking_reckon(sched, &lister.shares);
    total_running(&lister);
    lister.listing->by_fair_tree = !sched->cluster->settings.priority.without_fair_tree;
    vec_each (name, &sched->roster->tres.by_id)
        MESSAGE_APPEND(arena, lister.listing, tres, *name);
    qsort(lister.listing->tres, lister.listing->n_tres, sizeof *lister.listing->tres, text_compare);
    list_beneath(&lister, sched->roster->root, 0);
    for (size_t i = 0; i < count; i++)
        vec_free(&lister.running[i]);
    free(lister.running);
    vec_free(&lister.shares);
    return lister.listing;
}
