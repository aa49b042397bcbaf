/* `berth report`: its command line, and the period that it covers. */
#include "cli/report/report.h"

#include <stdio.h>

#include "base/text.h"
#include "cli/cli.h"
#include "cli/own_command.h"
#include "cli/view/output.h"
#include "view/site.h"

#define DEFAULT_SINCE "now-30days"

static const struct report {
    const char *name;
    int (*run)(struct inquiry *inquiry, struct error *err);
    const char *summary;
} reports[] = {
    {"usage", report_usage, "GPU-hours, CPU-hours, billing, waits and preemptions, by team"},
    {"idle", report_idle, "GPU-hours that were held and not used, by team"},
    {"topology", report_topology, "Waits for preferred topology, beside the jobs' own metrics"},
};

struct options {
    const char *since, *until, *by, *clusters;
    bool json;
};

#define IN(member) offsetof(struct options, member)

static const struct flag flags[] = {
    {"since", 'S', FLAG_TEXT, IN(since), "TIME", "From then on (" DEFAULT_SINCE ")", NULL},
    {"until", 'E', FLAG_TEXT, IN(until), "TIME", "Up to then (now)", NULL},
    {"by", 0, FLAG_LIST, IN(by), "LIST", "Only these: account, user, partition, qos, gpu", NULL},
    FLAG_THIS_CLUSTER(IN(clusters)),
    FLAG_JSON(IN(json)),
};

static void list_reports(void)
{
    puts("\nReports:");
    for (size_t i = 0; i < ARRAY_LEN(reports); i++)
        printf("  %-10s%s\n", reports[i].name, reports[i].summary);
}

static const struct command_line command_line = {
    "REPORT [OPTION...]", "Sum up the cluster's history.", flags, ARRAY_LEN(flags), list_reports};

static const struct report *report_find(const string_vec *words, struct error *err)
{
    struct buf names = {0};
    const struct report *found = NULL;
    for (size_t i = 0; i < ARRAY_LEN(reports); i++) {
        if (words->count == 1 && text_equal(words->at[0], reports[i].name))
            found = &reports[i];
        buf_separate(&names, ", ");
        buf_puts(&names, reports[i].name);
    }
    if (!found)
        error_set(err, ERR_INVALID, "name one report: %s", buf_text(&names));
    buf_free(&names);
    return found;
}

static int read_period(struct inquiry *inquiry, const struct options *options, struct error *err)
{
    const char *since = options->since ? options->since : DEFAULT_SINCE;
    seconds now = inquiry->display.now, until = now;
    if (moment_parse(since, now, MOMENT_PAST, &inquiry->since, err) < 0)
        return fail_within(err, "--since");
    if (options->until && moment_parse(options->until, now, MOMENT_PAST, &until, err) < 0)
        return fail_within(err, "--until");
    inquiry->until = MIN(until, now);
    inquiry->has_end = until < now;
    if (inquiry->since > inquiry->until)
        return fail(err, ERR_INVALID, "the period ends before it begins: give a --since before %s",
                    until < now ? options->until : "now");
    return 0;
}

bool inquiry_covers(const struct inquiry *inquiry, seconds moment)
{
    return moment >= inquiry->since &&
           (moment < inquiry->until || (moment == inquiry->until && !inquiry->has_end));
}

int inquiry_walk(struct inquiry *inquiry, row_visitor *visit, void *context, struct error *err)
{
    struct display display = inquiry->display;
    ListHistory query = LIST_HISTORY__INIT;
    query.filter = MESSAGE_NEW(&inquiry->arena, job_filter);
    query.since = inquiry->since;
    query.until = inquiry->until;
    query.all_attempts = true;
    return walk_history(&(struct job_walk){&inquiry->client, &display, visit, .context = context},
                        query, err);
}

static int run(struct inquiry *inquiry, const struct options *options, const string_vec *words,
               struct error *err)
{
    const struct report *report = report_find(words, err);
    inquiry->client.cluster = options->clusters ? options->clusters : "";
    inquiry->by = options->by;
    inquiry->json = options->json;
    if (!report ||
        !site_ask(&inquiry->client, REQUEST__BODY_PING, &inquiry->display, &inquiry->arena, err) ||
        read_period(inquiry, options, err) < 0)
        return -1;
    return report->run(inquiry, err);
}

int report_main(int argc, char **argv)
{
    struct inquiry inquiry = {.display = display_from_environment()};
    struct options options = {0};
    string_vec words = {0};
    struct error err;
    cli_name = "berth report";
    client_init(&inquiry.client);
    enum flags_outcome outcome =
        flags_read(&command_line, argc, argv, &options, &inquiry.arena, &words);
    int result =
        outcome == FLAGS_READ ? run(&inquiry, &options, &words, &err) : outcome == FLAGS_WRONG;
    vec_free(&words);
    client_close(&inquiry.client);
    arena_free(&inquiry.arena);
    return output_exit_status(result, &err);
}
