/* sprio: the factors of each waiting job's priority, in each of its partitions. */
#include <stdio.h>

#include "base/text.h"
#include "cli/cli.h"
#include "cli/view/flags.h"
#include "cli/view/job_filter.h"
#include "cli/view/output.h"
#include "cli/view/table.h"
#include "model/priority.h"
#include "view/job_fields.h"
#include "wire/job_ref.h"

/* ---- Columns. A row with no job is that of --weights. ---- */

/* Sorts as finely as a factor is shown. */
#define RANK_SCALE 1e7

static void put_factor(struct buf *out, const struct row *row, enum factor factor, bool weighted)
{
    if (!row->priority)
        buf_printf(out, "%u", row->priorities->weights[factor]);
    else if (weighted)
        buf_printf(out, "%.0f", row->priority->terms[factor]);
    else
        buf_printf(out, "%.7f", row->priority->factors[factor]);
}

#define FACTOR_SOURCES(name, factor)                                                               \
    static void name##_factor(struct buf *out, const struct row *row)                              \
    {                                                                                              \
        put_factor(out, row, factor, false);                                                       \
    }                                                                                              \
    static void name##_term(struct buf *out, const struct row *row)                                \
    {                                                                                              \
        put_factor(out, row, factor, true);                                                        \
    }                                                                                              \
    static int64_t name##_rank(const struct row *row)                                              \
    {                                                                                              \
        return row->priority ? (int64_t)(row->priority->terms[factor] * RANK_SCALE) : 0;           \
    }

FACTOR_SOURCES(age, FACTOR_AGE)
FACTOR_SOURCES(association, FACTOR_ASSOCIATION)
FACTOR_SOURCES(fair_share, FACTOR_FAIR_SHARE)
FACTOR_SOURCES(size, FACTOR_JOB_SIZE)
FACTOR_SOURCES(partition, FACTOR_PARTITION)
FACTOR_SOURCES(qos, FACTOR_QOS)
FACTOR_SOURCES(policy, FACTOR_POLICY)

static void put_tres(struct buf *out, TresFigure *const *figures, size_t count, int decimals)
{
    for (size_t i = 0; i < count; i++) {
        buf_separate(out, ",");
        buf_printf(out, "%s=%.*f", figures[i]->tres, decimals, figures[i]->value);
    }
}

static void tres_factors(struct buf *out, const struct row *row)
{
    if (row->priority)
        put_tres(out, row->priority->tres_factors, row->priority->n_tres_factors, 2);
    else
        buf_puts(out, row->priorities->tres_weights);
}

static void tres_terms(struct buf *out, const struct row *row)
{
    if (row->priority)
        put_tres(out, row->priority->tres_terms, row->priority->n_tres_terms, 0);
    else
        buf_puts(out, row->priorities->tres_weights);
}

static int64_t tres_rank(const struct row *row)
{
    double sum = 0;
    for (size_t i = 0; row->priority && i < row->priority->n_tres_terms; i++)
        sum += row->priority->tres_terms[i]->value;
    return (int64_t)(sum * RANK_SCALE);
}

static int64_t job_id(const struct row *row)
{
    return row->priority ? row->priority->job : NO_NUMBER;
}

static int64_t priority(const struct row *row)
{
    return row->priority ? row->priority->priority : NO_NUMBER;
}

static void priority_fraction(struct buf *out, const struct row *row)
{
    if (row->priority)
        buf_printf(out, "%.14f", row->priority->unrounded / UINT32_MAX);
}

static int64_t nice_value(const struct row *row)
{
    return row->priority ? row->priority->nice : NO_NUMBER;
}

/* No plugin gives jobs a site factor, whose weight is always 1. */
static int64_t site_factor(const struct row *row)
{
    return !row->priority;
}

#define FACTOR_COLUMNS(title, lower, upper, heading, name)                                         \
    {title "Factor", lower, heading, TEXT(name##_factor), .rank = name##_rank},                    \
    {                                                                                              \
        title, upper, heading, TEXT(name##_term), .rank = name##_rank                              \
    }

static const struct column columns[] = {
    {"JobID", 'i', "JOBID", NUMBER(job_id), .absent = "Weights"},
    {"PartitionName", 'r', "PARTITION", AT(priority, partition)},
    {"User", 'u', "USER", AT(priority, user)},
    {"Account", 'o', "ACCOUNT", AT(priority, account)},
    {"QOSName", 'n', "QOSNAME", AT(priority, qos)},
    {"Cluster", 'c', "CLUSTER", TEXT(row_cluster)},
    {"Priority", 'Y', "PRIORITY", NUMBER(priority), .absent = ""},
    {"PriorityFactor", 'y', "PRIORITY", TEXT(priority_fraction), .rank = priority},
    {"Site", 'S', "SITE", NUMBER(site_factor)},
    {"Nice", 'N', "NICE", NUMBER(nice_value), .absent = ""},
    FACTOR_COLUMNS("Age", 'a', 'A', "AGE", age),
    FACTOR_COLUMNS("Assoc", 'b', 'B', "ASSOC", association),
    FACTOR_COLUMNS("FairShare", 'f', 'F', "FAIRSHARE", fair_share),
    FACTOR_COLUMNS("JobSize", 'j', 'J', "JOBSIZE", size),
    FACTOR_COLUMNS("Partition", 'p', 'P', "PARTITION", partition),
    FACTOR_COLUMNS("QOS", 'q', 'Q', "QOS", qos),
    FACTOR_COLUMNS("Policy", 'z', 'Z', "POLICY", policy),
    {"TRESFactor", 't', "TRES", TEXT(tres_factors), .rank = tres_rank},
    {"TRES", 'T', "TRES", TEXT(tres_terms), .rank = tres_rank},
};

static const struct catalogue catalogue = {"job", COLUMNS(columns),
                                           "%i|%r|%u|%o|%n|%Y|%S|%A|%B|%F|%J|%P|%Q|%Z|%N|%T"};

/* ---- The command line ---- */

struct options {
    const char *clusters, *format, *jobs, *partitions, *sort, *users;
    bool is_long, no_header, normalised, policy, siblings, verbose, weights;
};

#define IN(member) offsetof(struct options, member)

static const struct flag flags[] = {
    {"clusters", 'M', FLAG_TEXT, IN(clusters), "LIST", "This cluster, or all", "SLURM_CLUSTERS"},
    {"cluster", .argument = "LIST"},
    FLAG_NO_FEDERATION("federation"),
    {"format", 'o', FLAG_TEXT, IN(format), "FORMAT", "The columns, as %[.][width]letter",
     "SPRIO_FORMAT"},
    {"jobs", 'j', FLAG_OPTIONAL, IN(jobs), "LIST", "Only these jobs", NULL},
    FLAG_NO_FEDERATION("local"),
    {"long", 'l', FLAG_ON, IN(is_long), NULL, "Every factor, with or without a weight", NULL},
    {"noheader", 'h', FLAG_ON, IN(no_header), NULL, "No headings", NULL},
    {"norm", 'n', FLAG_ON, IN(normalised), NULL, "Factors before they are weighted", NULL},
    {"partition", 'p', FLAG_LIST, IN(partitions), "LIST", "Only these partitions", NULL},
    {"policy", 0, FLAG_ON, IN(policy), NULL, "Add the queue policy's factor and its term", NULL},
    {"sibling", 0, FLAG_ON, IN(siblings), NULL, "Add the cluster's name", "SPRIO_SIBLING"},
    {"sort", 'S', FLAG_TEXT, IN(sort), "LIST", "Sort by these letters; -y is highest first", NULL},
    {"user", 'u', FLAG_LIST, IN(users), "LIST", "Only these users' jobs", NULL},
    {"users", .argument = "LIST"},
    {"verbose", 'v', FLAG_ON, IN(verbose), NULL, "Say which format is used", NULL},
    {"weights", 'w', FLAG_ON, IN(weights), NULL, "The weights, in place of jobs", NULL},
};

static void print_columns(void)
{
    catalogue_print(&catalogue);
}

static const struct command_line command_line = {"[OPTION]...",
                                                 "Show the factors of each waiting job's priority.",
                                                 flags, ARRAY_LEN(flags), print_columns};

/* It has the factors that have a weight. */
static const char *default_format(const struct options *options, const PriorityListing *listing,
                                  struct arena *arena)
{
    static const char letters[][2] = {
        [FACTOR_AGE] = "Aa",      [FACTOR_ASSOCIATION] = "Bb", [FACTOR_FAIR_SHARE] = "Ff",
        [FACTOR_JOB_SIZE] = "Jj", [FACTOR_PARTITION] = "Pp",   [FACTOR_QOS] = "Qq",
    };
    bool normalised = options->normalised;
    struct buf text = {0};
    buf_puts(&text, "%.15i %9r");
    buf_puts(&text, options->siblings ? " %.8c" : "");
    buf_puts(&text, options->is_long || options->users ? " %.8u" : "");
    buf_puts(&text, normalised ? " %10y" : " %.10Y %.10S");
    for (size_t factor = 0; factor < ARRAY_LEN(letters); factor++)
        if (options->is_long || listing->weights[factor])
            buf_printf(&text, " %%%s10%c", normalised ? "" : ".", letters[factor][normalised]);
    buf_puts(&text, options->is_long && !normalised ? " %.11N" : "");
    if (options->is_long || *listing->tres_weights)
        buf_puts(&text, normalised ? " %20t" : " %.20T");
    buf_puts(&text, options->policy ? " %.10z %.10Z" : "");
    return arena_take(arena, &text);
}

/* ---- The listing ---- */

struct sprio {
    struct options options;
    struct client client;
    struct display display;
    struct arena arena;
    struct format format;
    struct table table;
    size_t rows;
};

static int choose_format(struct sprio *sprio, const PriorityListing *listing, struct error *err)
{
    const struct options *options = &sprio->options;
    const char *text =
        options->format ? options->format : default_format(options, listing, &sprio->arena);
    if (options->verbose)
        cli_notice("the format is %s", text);
    format_read_letters(&sprio->format, &catalogue, text, false, &sprio->arena);
    return format_read_sort(&sprio->format, &catalogue, options->sort ? options->sort : "i", NULL,
                            err);
}

static int add_page(struct sprio *sprio, const Reply *reply, bool is_first, struct error *err)
{
    const PriorityListing *listing = reply->priorities;
    if (!listing || listing->n_weights < FACTOR_COUNT)
        return fail(err, ERR_INVALID, "the controller is too old to list priorities");
    if (is_first && choose_format(sprio, listing, err) < 0)
        return -1;
    struct row row = {.display = &sprio->display, .priorities = listing};
    if (sprio->options.weights) {
        table_add(&sprio->table, &row);
        return 0;
    }
    const char *partitions = sprio->options.partitions;
    for (size_t i = 0; i < listing->n_jobs; i++, sprio->rows++) {
        row.priority = listing->jobs[i];
        if (!partitions || text_list_has(partitions, row.priority->partition))
            table_add(&sprio->table, &row);
    }
    return 0;
}

static int fetch(struct sprio *sprio, JobFilter *filter, struct error *err)
{
    ListJobs query = LIST_JOBS__INIT;
    query.filter = filter;
    query.priorities = true;
    int result;
    do {
        struct arena page = {0};
        Request request = REQUEST__INIT;
        request.body_case = REQUEST__BODY_LIST_JOBS;
        request.list_jobs = &query;
        const Reply *reply = client_call(&sprio->client, &request, &page, err);
        if (reply)
            display_note_reply(&sprio->display, reply);
        result = reply ? add_page(sprio, reply, !query.page, err) : -1;
        query.page = result == 0 && !sprio->options.weights ? reply->next_page : 0;
        arena_free(&page);
    } while (query.page);
    return result;
}

static int list(struct sprio *sprio, const string_vec *operands, struct error *err)
{
    const struct options *options = &sprio->options;
    struct arena *arena = &sprio->arena;
    JobFilter *filter = MESSAGE_NEW(arena, job_filter);
    if (operands->count && !options->jobs)
        return fail(err, ERR_INVALID, "Unrecognized option: %s", operands->at[0]);
    vec_each (operand, operands)
        if (job_refs_parse(filter, *operand, arena, err) < 0)
            return -1;
    if ((options->jobs && job_refs_parse(filter, options->jobs, arena, err) < 0) ||
        (options->users && filter_add_users(filter, options->users, arena, err) < 0) ||
        fetch(sprio, filter, err) < 0)
        return -1;
    if (filter->n_refs && !sprio->rows && !options->weights)
        puts("Unable to find jobs matching user/id(s) specified");
    else
        table_print(&sprio->table, !options->no_header);
    return 0;
}

int sprio_main(int argc, char **argv)
{
    struct sprio sprio = {.table.format = &sprio.format};
    string_vec operands = {0};
    struct error err;
    client_init(&sprio.client);
    enum flags_outcome outcome =
        flags_read(&command_line, argc, argv, &sprio.options, &sprio.arena, &operands);
    int result = outcome == FLAGS_WRONG;
    if (outcome == FLAGS_READ) {
        sprio.client.cluster = sprio.options.clusters ? sprio.options.clusters : "";
        result = list(&sprio, &operands, &err);
    }
    client_close(&sprio.client);
    table_free(&sprio.table);
    format_free(&sprio.format);
    vec_free(&operands);
    arena_free(&sprio.arena);
    return output_exit_status(result, &err);
}
