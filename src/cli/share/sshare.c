/* sshare: the shares, usage and fair-share factor of each association. */
#include <pwd.h>
#include <stdio.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/cli.h"
#include "cli/sacct/report.h"
#include "cli/view/flags.h"
#include "cli/view/output.h"
#include "view/site.h"

/* ---- Columns ---- */

static bool is_root(const struct row *row)
{
    return !*row->share->user && text_equal(row->share->account, "root");
}

static void account(struct buf *out, const struct row *row)
{
    buf_fill(out, ' ', row->share->depth);
    buf_puts(out, row->share->account);
}

static void cluster(struct buf *out, const struct row *row)
{
    buf_puts(out, row->display->cluster);
}

static void raw_shares(struct buf *out, const struct row *row)
{
    if (row->share->shares_with_parent)
        buf_puts(out, "parent");
    else if (!is_root(row))
        buf_printf(out, "%u", row->share->raw_shares);
}

static void normal_shares(struct buf *out, const struct row *row)
{
    buf_printf(out, "%f", row->share->normal_shares);
}

static int64_t raw_usage(const struct row *row)
{
    return (int64_t)MIN(row->share->raw_usage, 0x1p62);
}

static void normal_usage(struct buf *out, const struct row *row)
{
    if (!is_root(row))
        buf_printf(out, "%f", row->share->normal_usage);
}

static void effective_usage(struct buf *out, const struct row *row)
{
    buf_printf(out, "%f", row->share->effective_usage);
}

/* Fair Tree ranks users alone. */
static void factor(struct buf *out, const struct row *row)
{
    if (*row->share->user || !row->shares->by_fair_tree)
        buf_printf(out, "%f", row->share->factor);
}

static void level(struct buf *out, const struct row *row)
{
    if (row->shares->by_fair_tree && !is_root(row) && !row->share->shares_with_parent)
        buf_printf(out, row->share->level < 1000 ? "%f" : "%.4e", row->share->level);
}

static void put_minutes(struct buf *out, const char *tres, double minutes)
{
    buf_separate(out, ",");
    buf_printf(out, "%s=%ju", tres, (uintmax_t)MIN(minutes, 0x1p63));
}

static void minutes_limit(struct buf *out, const struct row *row)
{
    for (size_t i = 0; i < row->share->n_minutes_limit; i++)
        put_minutes(out, row->share->minutes_limit[i]->tres, row->share->minutes_limit[i]->value);
}

static double figure_of(TresFigure *const *figures, size_t count, const char *tres)
{
    for (size_t i = 0; i < count; i++)
        if (text_equal(figures[i]->tres, tres))
            return figures[i]->value;
    return 0;
}

/* Those that every Slurm has, whether or not Berth counts them, and then the cluster's own. */
static void put_every_tres(struct buf *out, const struct row *row, TresFigure *const *figures,
                           size_t count)
{
    static const char *const usual[] = {"cpu",     "mem",     "energy", "node",
                                        "billing", "fs/disk", "vmem",   "pages"};
    for (size_t i = 0; i < ARRAY_LEN(usual); i++)
        put_minutes(out, usual[i], figure_of(figures, count, usual[i]));
    for (size_t i = 0; i < row->shares->n_tres; i++)
        if (!text_is_among(row->shares->tres[i], usual, ARRAY_LEN(usual)))
            put_minutes(out, row->shares->tres[i], figure_of(figures, count, row->shares->tres[i]));
}

static void minutes_used(struct buf *out, const struct row *row)
{
    put_every_tres(out, row, row->share->minutes_used, row->share->n_minutes_used);
}

static void minutes_running(struct buf *out, const struct row *row)
{
    put_every_tres(out, row, row->share->minutes_running, row->share->n_minutes_running);
}

static const struct column columns[] = {
    {"Account", .width = -20, TEXT(account)},
    {"Cluster", .width = 10, TEXT(cluster)},
    {"EffectvUsage", .width = 13, TEXT(effective_usage)},
    {"FairShare", .width = 10, TEXT(factor)},
    {"GrpTRESMins", .width = 30, TEXT(minutes_limit)},
    {"GrpTRESRaw", .width = 30, TEXT(minutes_used)},
    {"ID", .width = 6, AT(share, id)},
    {"LevelFS", .width = 10, TEXT(level)},
    {"NormShares", .width = 11, TEXT(normal_shares)},
    {"NormUsage", .width = 11, TEXT(normal_usage)},
    {"Partition", .width = 12, AT(share, partition)},
    {"RawShares", .width = 10, TEXT(raw_shares)},
    {"RawUsage", .width = 11, NUMBER(raw_usage)},
    {"TRESRunMins", .width = 30, TEXT(minutes_running)},
    {"User", .width = 10, AT(share, user)},
};

/* ---- The command line ---- */

struct options {
    const char *accounts, *clusters, *format, *users;
    bool all, help_format, is_long, no_header, only_users, parsable, parsable2, partitions, verbose;
};

#define IN(member) offsetof(struct options, member)

static const struct flag flags[] = {
    {"accounts", 'A', FLAG_LIST, IN(accounts), "LIST", "Only these accounts", NULL},
    {"all", 'a', FLAG_ON, IN(all), NULL, "Every user, and not only you", NULL},
    {"clusters", 'M', FLAG_TEXT, IN(clusters), "LIST", "This cluster, or all", "SLURM_CLUSTERS"},
    {"cluster", .argument = "LIST"},
    {"format", 'o', FLAG_LIST, IN(format), "LIST", "The columns, each as NAME or NAME%WIDTH", NULL},
    {"helpformat", 'e', FLAG_ON, IN(help_format), NULL, "List the columns", NULL},
    {"long", 'l', FLAG_ON, IN(is_long), NULL, "More columns", NULL},
    {"noheader", 'n', FLAG_ON, IN(no_header), NULL, "No headings", NULL},
    {"parsable", 'p', FLAG_ON, IN(parsable), NULL, "End each field with |", NULL},
    {"parsable2", 'P', FLAG_ON, IN(parsable2), NULL, "Put | between fields", NULL},
    {"partition", 'm', FLAG_ON, IN(partitions), NULL, "Add the partition of each association",
     NULL},
    {"users", 'u', FLAG_LIST, IN(users), "LIST", "These users", NULL},
    {"Users", 'U', FLAG_ON, IN(only_users), NULL, "No lines for accounts", NULL},
    {"verbose", 'v', FLAG_ON, IN(verbose), NULL, "Say which users and accounts were asked for",
     NULL},
};

static const struct command_line command_line = {"[OPTION]...",
                                                 "Show the shares and usage of accounts and users.",
                                                 flags, ARRAY_LEN(flags), NULL};

static void list_columns(void)
{
    for (size_t i = 0; i < ARRAY_LEN(columns); i++) {
        bool ends_line = i % 4 == 3 || i + 1 == ARRAY_LEN(columns);
        printf("%-17s%c", columns[i].name, ends_line ? '\n' : ' ');
    }
}

static const char *default_format(const struct options *options, bool by_fair_tree,
                                  struct arena *arena)
{
    return arena_printf(
        arena, "Account,User,%sRawShares,NormShares,RawUsage,%sEffectvUsage,FairShare%s%s",
        options->partitions ? "Partition," : "", options->is_long ? "NormUsage," : "",
        options->is_long && by_fair_tree ? ",LevelFS" : "",
        options->is_long ? ",GrpTRESMins,TRESRunMins" : "");
}

/* ---- The listing ---- */

static bool is_wanted(const struct options *options, const AssociationShare *share)
{
    if (options->accounts && !text_list_has(options->accounts, share->account))
        return false;
    if (!*share->user)
        return !options->only_users;
    return options->all || text_list_has(options->users, share->user);
}

/* A line is indented by as many of those above it in the tree as are shown. */
static void put_rows(struct report *report, const struct options *options, struct row row)
{
    VEC(uint32_t) shown_above = {0}; /* their depths */
    for (size_t i = 0; i < row.shares->n_associations; i++) {
        AssociationShare share = *row.shares->associations[i];
        while (shown_above.count && vec_last(&shown_above) >= share.depth)
            shown_above.count--;
        if (!is_wanted(options, &share))
            continue;
        vec_push(&shown_above, share.depth);
        share.depth = (uint32_t)shown_above.count - 1;
        row.share = &share;
        report_put_row(report, &row);
    }
    vec_free(&shown_above);
}

/* By name, though some may have been given by number. */
static const char *user_names(const char *list, struct arena *arena)
{
    string_vec words = {0};
    struct buf names = {0};
    text_split(arena, list ? list : arena_printf(arena, "%u", getuid()), ",", &words);
    vec_each (word, &words) {
        uint64_t uid;
        const struct passwd *user =
            text_to_number(*word, UINT32_MAX, &uid) ? getpwuid((uid_t)uid) : NULL;
        buf_separate(&names, ",");
        buf_puts(&names, user ? user->pw_name : *word);
    }
    vec_free(&words);
    return arena_take(arena, &names);
}

static int run(void *values, struct client *client, struct arena *arena, struct error *err)
{
    struct options *options = values;
    if (options->help_format) {
        list_columns();
        return 0;
    }
    options->users = user_names(options->users, arena);
    if (options->verbose)
        cli_notice("users: %s; accounts: %s", options->all ? "all" : options->users,
                   options->accounts ? options->accounts : "all");
    struct display display = {0};
    const Reply *reply = site_ask(client, REQUEST__BODY_LIST_SHARES, &display, arena, err);
    if (!reply)
        return -1;

    struct report report = {
        .grid = grid_for(options->parsable, options->parsable2),
    };
    const char *format = options->format
                             ? options->format
                             : default_format(options, reply->shares->by_fair_tree, arena);
    int result = report_add_columns(&report, &(struct columns)COLUMNS(columns), format, err);
    if (result == 0 && !options->no_header)
        report_put_heading(&report);
    if (result == 0)
        put_rows(&report, options, (struct row){.display = &display, .shares = reply->shares});
    report_close(&report);
    return result;
}

int sshare_main(int argc, char **argv)
{
    struct options options = {0};
    return flags_run(&command_line, argc, argv, &options, &options.clusters, run);
}
