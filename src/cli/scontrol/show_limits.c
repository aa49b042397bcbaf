/* scontrol show assoc_mgr: each association and QOS, with what is in use beside each limit. */

#include "base/sizes.h"
#include "base/text.h"
#include "cli/scontrol/record.h"
#include "model/breach.h"
#include "model/inherit.h"

#define KIND(name) LIMIT__KIND__##name

/* Key=LIMIT(USE), or just the limit if nothing uses it up. */
struct figure {
    const char *key;
    Limit__Kind kind, use;
    bool by_tres, starts_line;
};

static const struct figure of_a_group[] = {
    {"GrpJobs", KIND(GRP_JOBS), KIND(GRP_JOBS), false, true},
    {"GrpJobsAccrue", KIND(GRP_JOBS_ACCRUE), KIND(GRP_JOBS_ACCRUE), false, false},
    {"GrpSubmitJobs", KIND(GRP_SUBMIT_JOBS), KIND(GRP_SUBMIT_JOBS), false, false},
    {"GrpWall", KIND(GRP_WALL), KIND(GRP_WALL), false, false},
    {"GrpTRES", KIND(GRP_TRES), KIND(GRP_TRES), true, true},
    {"GrpTRESMins", KIND(GRP_TRES_MINS), KIND(GRP_TRES_MINS), true, true},
    {"GrpTRESRunMins", KIND(GRP_TRES_RUN_MINS), KIND(GRP_TRES_RUN_MINS), true, true},
    {"MaxWallPJ", KIND(MAX_WALL_PER_JOB), .starts_line = true},
    {"MaxTRESPJ", KIND(MAX_TRES_PER_JOB), .by_tres = true, true},
    {"MaxTRESPN", KIND(MAX_TRES_PER_NODE), .by_tres = true, true},
    {"MaxTRESMinsPJ", KIND(MAX_TRES_MINS_PER_JOB), .by_tres = true, true},
    {"MinPrioThresh", KIND(MIN_PRIO_THRESHOLD), .starts_line = true},
    {0},
};

static const struct figure of_an_association[] = {
    {"MaxJobs", KIND(MAX_JOBS_PER_USER), .starts_line = true},
    {"MaxJobsAccrue", .kind = KIND(MAX_JOBS_ACCRUE_PER_USER)},
    {"MaxSubmitJobs", .kind = KIND(MAX_SUBMIT_JOBS_PER_USER)},
    {0},
};

static const struct figure of_a_qos[] = {
    {"MinTRESPJ", KIND(MIN_TRES_PER_JOB), .by_tres = true, true},
    {0},
};

static const struct figure per_account[] = {
    {"MaxJobsPA", KIND(MAX_JOBS_PER_ACCOUNT), KIND(GRP_JOBS), false, true},
    {"MaxJobsAccruePA", KIND(MAX_JOBS_ACCRUE_PER_ACCOUNT), KIND(GRP_JOBS_ACCRUE), false, false},
    {"MaxSubmitJobsPA", KIND(MAX_SUBMIT_JOBS_PER_ACCOUNT), KIND(GRP_SUBMIT_JOBS), false, false},
    {"MaxTRESPA", KIND(MAX_TRES_PER_ACCOUNT), KIND(GRP_TRES), true, true},
    {"MaxTRESRunMinsPA", KIND(MAX_TRES_RUN_MINS_PER_ACCOUNT), KIND(GRP_TRES_RUN_MINS), true, true},
    {0},
};

static const struct figure per_user[] = {
    {"MaxJobsPU", KIND(MAX_JOBS_PER_USER), KIND(GRP_JOBS), false, true},
    {"MaxJobsAccruePU", KIND(MAX_JOBS_ACCRUE_PER_USER), KIND(GRP_JOBS_ACCRUE), false, false},
    {"MaxSubmitJobsPU", KIND(MAX_SUBMIT_JOBS_PER_USER), KIND(GRP_SUBMIT_JOBS), false, false},
    {"MaxTRESPU", KIND(MAX_TRES_PER_USER), KIND(GRP_TRES), true, true},
    {"MaxTRESRunMinsPU", KIND(MAX_TRES_RUN_MINS_PER_USER), KIND(GRP_TRES_RUN_MINS), true, true},
    {0},
};

/* Lists, of which NULL admits all. */
struct wanted {
    const char *users, *accounts, *qos, *flags;
};

struct shower {
    struct records records;
    const Holders *all;
    const char *cluster;
    const char *section; /* the heading that was printed last */
};

/* ---- Amounts: memory in MiB, and times in minutes ---- */

static uint64_t milli_of(const Limit *limit)
{
    return limit ? limit_milli(limit->kind, limit->value) : 0;
}

static void put_amounts(struct buf *out, const Holder *holder, const struct figure *figure,
                        const char *tres)
{
    const Limit *limit = limit_find(holder->limits, holder->n_limits, figure->kind, tres);
    if (!limit && !figure->use)
        return;
    if (*tres) {
        buf_separate(out, ",");
        buf_printf(out, "%s=", tres);
    }
    if (limit)
        count_format_milli(out, milli_of(limit));
    if (!figure->use)
        return;
    uint64_t use = milli_of(limit_find(holder->use, holder->n_use, figure->use, tres));
    bool is_in_minutes = *tres && figure->use != KIND(GRP_TRES);
    buf_puts(out, limit ? "(" : "N(");
    count_format_milli(out, is_in_minutes ? use - use % MILLI : use);
    buf_putc(out, ')');
}

static void put_figures(struct shower *shower, const Holder *holder, const struct figure *figures,
                        const char *indent)
{
    struct records *records = &shower->records;
    for (const struct figure *figure = figures; figure->key; figure++) {
        buf_clear(&records->scratch);
        for (size_t i = 0; i < (figure->by_tres ? shower->all->n_tres : 1); i++)
            put_amounts(&records->scratch, holder, figure,
                        figure->by_tres ? shower->all->tres[i] : "");
        buf_printf(&records->out, "%s%s=%s",
                   figure->starts_line && !records->scontrol->oneliner ? indent : " ", figure->key,
                   buf_text(&records->scratch));
    }
}

/* ---- Records ---- */

static void put_section(struct shower *shower, const char *heading)
{
    if (shower->section != heading)
        buf_printf(&shower->records.out, "\n%s Records\n\n", heading);
    shower->section = heading;
}

static void put_holder(struct shower *shower, const Holder *holder)
{
    struct buf *out = &shower->records.out;
    if (!*holder->qos) {
        put_section(shower, "Association");
        buf_printf(out, "ClusterName=%s Account=%s UserName=%s Partition=%s ID=%u ParentAccount=%s",
                   shower->cluster, holder->account, holder->user, holder->partition, holder->id,
                   holder->parent);
        put_figures(shower, holder, of_a_group, "\n    ");
        put_figures(shower, holder, of_an_association, "\n    ");
    } else if (*holder->user || *holder->account) {
        buf_printf(out, "    %s=%s%s", *holder->user ? "User" : "Account", holder->user,
                   holder->account);
        put_figures(shower, holder, *holder->user ? per_user : per_account, "\n        ");
    } else {
        put_section(shower, "QOS");
        buf_printf(out, "QOS=%s(%u)", holder->qos, holder->id);
        put_figures(shower, holder, of_a_group, "\n    ");
        put_figures(shower, holder, of_a_qos, "\n    ");
    }
    buf_putc(out, '\n');
}

static void add_json_figures(json_t *list, const Holder *holder, const struct figure *figures,
                             const Holders *all)
{
    for (const struct figure *figure = figures; figure->key; figure++) {
        for (size_t i = 0; i < (figure->by_tres ? all->n_tres : 1); i++) {
            const char *tres = figure->by_tres ? all->tres[i] : "";
            const Limit *limit = limit_find(holder->limits, holder->n_limits, figure->kind, tres);
            const Limit *use = limit_find(holder->use, holder->n_use, figure->use, tres);
            if (limit || use)
                json_array_append_new(
                    list, json_pack("{ss so so so}", "name", figure->key, "tres", json_text(tres),
                                    "limit", limit ? json_milli(milli_of(limit)) : json_null(),
                                    "in_use", json_milli(milli_of(use))));
        }
    }
}

static json_t *holder_to_json(const Holder *holder, const Holders *all)
{
    json_t *limits = json_array();
    if (*holder->qos && (*holder->user || *holder->account)) {
        add_json_figures(limits, holder, *holder->user ? per_user : per_account, all);
    } else {
        add_json_figures(limits, holder, of_a_group, all);
        add_json_figures(limits, holder, *holder->qos ? of_a_qos : of_an_association, all);
    }
    return json_pack("{so so so so so}", "qos", json_text(holder->qos), "account",
                     json_text(holder->account), "user", json_text(holder->user), "partition",
                     json_text(holder->partition), "limits", limits);
}

/* ---- The command ---- */

static int read_wanted(struct words words, struct wanted *wanted, struct error *err)
{
    const struct {
        const char *key;
        const char **list;
    } keys[] = {{"accounts", &wanted->accounts},
                {"flags", &wanted->flags},
                {"qos", &wanted->qos},
                {"users", &wanted->users}};
    for (size_t i = 0; i < words.count; i++) {
        size_t length = strcspn(words.at[i], "="), key = 0;
        while (key < ARRAY_LEN(keys) && strncasecmp(words.at[i], keys[key].key, length) != 0)
            key++;
        if (key == ARRAY_LEN(keys) || !length || !words.at[i][length])
            return fail(err, ERR_INVALID,
                        "'%s' is not one of accounts=, users=, qos= and flags=", words.at[i]);
        *keys[key].list = words.at[i] + length + 1;
    }
    if (wanted->flags && !strcasestr(wanted->flags, "assoc") && !strcasestr(wanted->flags, "qos"))
        return fail(err, ERR_INVALID, "flags= takes assoc and qos; for users, see sacctmgr");
    return 0;
}

static bool admits(const char *list, const char *name)
{
    return !list || text_list_has(list, name);
}

static bool is_wanted(const struct wanted *wanted, const Holder *holder)
{
    if (wanted->flags && !strcasestr(wanted->flags, *holder->qos ? "qos" : "assoc"))
        return false;
    if (*holder->user && !admits(wanted->users, holder->user))
        return false;
    return (!*holder->account || admits(wanted->accounts, holder->account)) &&
           (!*holder->qos || admits(wanted->qos, holder->qos));
}

int show_limits(struct scontrol *scontrol, struct words words, struct error *err)
{
    struct wanted wanted = {0};
    if (read_wanted(words, &wanted, err) < 0)
        return -1;
    ReadStatistics query = READ_STATISTICS__INIT;
    query.holders = true;
    Request request = REQUEST__INIT;
    request.body_case = REQUEST__BODY_READ_STATISTICS;
    request.read_statistics = &query;
    const Reply *reply = client_call(&scontrol->client, &request, &scontrol->arena, err);
    if (!reply)
        return -1;
    if (!reply->holders)
        return fail(err, ERR_UNSUPPORTED, "the controller is too old to list its limits");

    struct shower shower = {
        {scontrol, .json.key = "holders"}, reply->holders, reply->cluster, NULL};
    if (!scontrol->json)
        buf_puts(&shower.records.out, "Current Association Manager state\n");
    for (size_t i = 0; i < reply->holders->n_holders; i++) {
        const Holder *holder = reply->holders->holders[i];
        if (is_wanted(&wanted, holder) && scontrol->json)
            record_put_json(&shower.records, holder_to_json(holder, reply->holders));
        else if (is_wanted(&wanted, holder))
            put_holder(&shower, holder);
    }
    records_close(&shower.records, scontrol->json ? "" : NULL);
    return 0;
}
