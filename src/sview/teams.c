/* The tab of teams: each account, and each QOS that has limits, with a row for each resource. */
#include "base/sizes.h"
#include "base/text.h"
#include "model/inherit.h"
#include "sview/tab.h"

enum {
    BAR_WIDTH = 12
};

/* Amounts are in thousandths. The figures of the team as a whole are in its first row alone. */
struct team {
    const Holder *holder;
    size_t index;
    uint32_t depth;
    const char *name, *tres, *resource;
    int64_t used, guarantee, limit, scale;
    int64_t running, waiting, share_percent, usage_percent, fair_share;
};

static void put_name(struct buf *out, const void *item, UNUSED seconds now)
{
    const struct team *team = item;
    buf_fill(out, ' ', team->depth);
    styled_put(out, team->running == NO_NUMBER ? TONE_FAINT : TONE_PLAIN, team->name);
}

static void put_amount(struct buf *out, const struct team *team, int64_t milli)
{
    if (milli != NO_NUMBER && text_equal(team->tres, "mem"))
        size_format_mib(out, (uint64_t)milli / MILLI);
    else if (milli != NO_NUMBER)
        count_format_milli(out, (uint64_t)milli);
}

#define DEFINE_AMOUNT(name, member)                                                                \
    static void name(struct buf *out, const void *item, UNUSED seconds now)                        \
    {                                                                                              \
        put_amount(out, item, ((const struct team *)item)->member);                                \
    }

DEFINE_AMOUNT(put_used, used)
DEFINE_AMOUNT(put_guarantee, guarantee)
DEFINE_AMOUNT(put_limit, limit)

static bool is_at_limit(const struct team *team)
{
    return team->limit != NO_NUMBER && team->used >= team->limit;
}

static int64_t borrowed(const void *item, UNUSED seconds now)
{
    const struct team *team = item;
    return team->guarantee == NO_NUMBER ? NO_NUMBER : team->used - team->guarantee;
}

static int64_t fullness(const void *item, UNUSED seconds now)
{
    const struct team *team = item;
    return team->scale > 0 ? (int64_t)(MILLI * (double)team->used / (double)team->scale) : 0;
}

static void put_bar(struct buf *out, const void *item, seconds now)
{
    const struct team *team = item;
    enum tone tone = borrowed(team, now) > 0 ? TONE_WARNING : TONE_GOOD;
    styled_put_bar(out, is_at_limit(team) ? TONE_BAD : tone, team->used, team->scale, BAR_WIDTH);
}

static void put_standing(struct buf *out, const void *item, seconds now)
{
    const struct team *team = item;
    if (borrowed(team, now) > 0) {
        buf_printf(out, "%cborrows ", TONE_WARNING);
        put_amount(out, team, borrowed(team, now));
    }
    if (is_at_limit(team)) {
        buf_separate(out, ", ");
        styled_put(out, TONE_BAD, "at limit");
    }
}

static void put_fair_share(struct buf *out, const void *item, UNUSED seconds now)
{
    int64_t milli = ((const struct team *)item)->fair_share;
    if (milli >= (int64_t)100 * MILLI)
        buf_puts(out, ">99");
    else if (milli != NO_NUMBER)
        buf_printf(out, "%.2f", (double)milli / MILLI);
}

#define OF(member) MEMBER(struct team, member)

static const struct field fields[] = {
    {"TEAM", OF(name), .put = put_name},
    {"RESOURCE", OF(resource)},
    {"IN USE", OF(used), .put = put_used},
    {"GUARANTEE", OF(guarantee), .put = put_guarantee, .expendable = 2},
    {"LIMIT", OF(limit), .put = put_limit, .expendable = 1},
    {"FILL", .number = fullness, .put = put_bar, .aligns_left = true, .expendable = 5},
    {"RUNNING", OF(running), .expendable = 7},
    {"PENDING", OF(waiting), .expendable = 6},
    {"SHARES", OF(share_percent), .notation = IN_PERCENT, .expendable = 9},
    {"USAGE", OF(usage_percent), .notation = IN_PERCENT, .expendable = 8},
    {"FAIR SHARE", OF(fair_share), .put = put_fair_share, .expendable = 3},
    {"STANDING", .number = borrowed, .put = put_standing, .aligns_left = true, .expendable = 4},
};

static int64_t find(Limit *const *limits, size_t count, Limit__Kind kind, const char *tres)
{
    const Limit *limit = limit_find(limits, count, kind, tres);
    return limit ? (int64_t)MIN(limit->value, (uint64_t)INT64_MAX) : NO_NUMBER;
}

static int64_t use_of(const Holder *holder, Limit__Kind kind, const char *tres)
{
    return MAX(find(holder->use, holder->n_use, kind, tres), 0);
}

static struct team row_of(const Holder *holder, const char *tres)
{
    struct team team = {
        .holder = holder,
        .tres = tres,
        .resource = tres + (text_starts_with(tres, "gres/") ? strlen("gres/") : 0),
        .used = use_of(holder, LIMIT__KIND__GRP_TRES, tres),
        .guarantee = find(holder->limits, holder->n_limits, LIMIT__KIND__GUARANTEED_TRES, tres),
        .limit = find(holder->limits, holder->n_limits, LIMIT__KIND__GRP_TRES, tres),
    };
    team.running = team.waiting = NO_NUMBER;
    team.share_percent = team.usage_percent = team.fair_share = NO_NUMBER;
    team.scale = MAX(team.limit, team.guarantee);
    return team;
}

static void add_totals(struct team *team, const ShareListing *shares, const AssociationShare *share)
{
    team->running = use_of(team->holder, LIMIT__KIND__GRP_JOBS, "");
    team->waiting = MAX(0, use_of(team->holder, LIMIT__KIND__GRP_SUBMIT_JOBS, "") - team->running);
    if (!share || !share->depth || share->shares_with_parent)
        return;
    team->share_percent = (int64_t)(100 * share->normal_shares + 0.5);
    team->usage_percent = (int64_t)(100 * share->effective_usage + 0.5);
    team->fair_share =
        (int64_t)(MILLI * MIN(shares->by_fair_tree ? share->level : share->factor, 100));
}

/* An account always has a row for GPUs, or for CPUs in a cluster without. */
static void add_team(struct harvest *harvest, const Holder *holder, const AssociationShare *share,
                     int64_t cpu_milli)
{
    const struct picture *picture = harvest->picture;
    const Holders *all = picture->teams.holders;
    const char *chief = picture->gpu_milli ? "gres/gpu" : "cpu";
    size_t first = harvest->items.count;
    for (size_t i = 0; i <= all->n_tres; i++) {
        struct team team = row_of(holder, i ? all->tres[i - 1] : chief);
        if (i ? team.scale == NO_NUMBER || text_equal(team.tres, chief)
              : team.scale == NO_NUMBER && *holder->qos)
            continue;
        if (team.scale == NO_NUMBER)
            team.scale = picture->gpu_milli ? picture->gpu_milli : cpu_milli;
        team.index = harvest->items.count;
        team.depth = share ? share->depth : 0;
        team.name =
            *holder->qos ? arena_printf(harvest->arena, "QOS %s", holder->qos) : holder->account;
        if (team.index == first)
            add_totals(&team, picture->teams.shares, share);
        vec_push(&harvest->items, arena_memdup(harvest->arena, &team, sizeof team));
    }
}

static bool collect(struct harvest *harvest)
{
    const struct picture *picture = harvest->picture;
    const Holders *all = picture->teams.holders;
    if (!all || !picture->site.reply)
        return false;
    int64_t cpu_milli = 0;
    for (size_t i = 0; i < picture->site.reply->n_nodes; i++)
        cpu_milli += (int64_t)picture->site.reply->nodes[i]->cpus * MILLI;

    struct map shares = {0}, my_accounts = {0}, my_qos = {0};
    for (size_t i = 0; i < picture->teams.shares->n_associations; i++) {
        AssociationShare *share = picture->teams.shares->associations[i];
        if (!*share->user)
            map_put_text(&shares, share->account, share);
    }
    for (size_t i = 0; i < all->n_holders; i++) {
        Holder *holder = all->holders[i];
        if (text_equal(holder->user, picture->user))
            map_put_text(*holder->qos ? &my_qos : &my_accounts,
                         *holder->qos ? holder->qos : holder->account, holder);
    }
    for (size_t i = 0; i < all->n_holders; i++) {
        const Holder *holder = all->holders[i];
        bool is_mine = *holder->qos ? map_get_text(&my_qos, holder->qos)
                                    : map_get_text(&my_accounts, holder->account);
        if (!*holder->user && !(*holder->qos && *holder->account) &&
            (is_mine || !harvest->only_mine))
            add_team(harvest, holder, map_get_text(&shares, holder->account), cpu_milli);
    }
    map_free(&shares);
    map_free(&my_accounts);
    map_free(&my_qos);
    return true;
}

static int compare(const void *a, const void *b)
{
    return COMPARE(((const struct team *)a)->index, ((const struct team *)b)->index);
}

static void put_key(struct buf *out, const void *item)
{
    const struct team *team = item;
    buf_printf(out, "%s %s", team->name, team->tres);
}

static void details(string_vec *words, const void *item, struct arena *arena)
{
    const Holder *holder = ((const struct team *)item)->holder;
    if (*holder->qos) {
        WORDS_ADD(words, "scontrol", "show", "assoc_mgr", "flags=qos",
                  arena_printf(arena, "qos=%s", holder->qos));
    } else {
        WORDS_ADD(words, "sshare", "--all", arena_printf(arena, "--accounts=%s", holder->account));
    }
}

const struct tab teams_tab = {
    "Teams", "There are no accounts: see sacctmgr.",
    fields,  ARRAY_LEN(fields),
    collect, compare,
    put_key, .details = details,
};
