/* sdiag: what the controller and its scheduler have done. Exporters read Slurm's labels, so those
 * stay. Berth backfills in every pass, and its "backfill cycles" are the rounds of estimates. */
#include <inttypes.h>
#include <stdio.h>
#include <time.h>

#include "cli/cli.h"
#include "cli/view/flags.h"
#include "cli/view/output.h"
#include "view/json.h"
#include "view/site.h"

struct options {
    const char *clusters;
    bool json;
};

static const struct flag flags[] = {
    {"all", 'a', FLAG_IMPLIED, .help = "Show everything, as is the default"},
    {"cluster", 'M', FLAG_TEXT, offsetof(struct options, clusters), "NAME", "Must be this cluster",
     NULL},
    {"json", 0, FLAG_ON, offsetof(struct options, json), .help = "Print JSON"},
    {"sort-by-id", 'i', FLAG_IMPLIED, .help = "List requests by their numbers, as is the default"},
    {"sort-by-time", 't', FLAG_REFUSED, .help = "requests are counted, and not timed"},
    {"sort-by-time2", 'T', FLAG_REFUSED, .help = "requests are counted, and not timed"},
    {"reset", 'r', FLAG_REFUSED, .help = "the counts only grow: subtract an earlier reading"},
    FLAG_NO_YAML,
};

static const struct command_line command_line = {
    "[OPTION...]", "Show what the controller and its scheduler have done.", flags, ARRAY_LEN(flags),
    NULL};

/* A line of the report: `label` holds all that comes before the number. */
struct figure {
    const char *label, *key;
    uint64_t value;
};

static uint64_t mean(uint64_t total, uint64_t count)
{
    return count ? total / count : 0;
}

static void print_moment(const char *label, seconds moment)
{
    char text[64];
    struct tm local;
    strftime(text, sizeof text, "%a %b %d %H:%M:%S %Y", localtime_r(&(time_t){moment}, &local));
    printf("%s%s (%" PRId64 ")\n", label, text, moment);
}

static void print_text(const Reply *reply, const struct figure *figures, size_t count)
{
    static const char rule[] = "*******************************************************";
    const Statistics *statistics = reply->statistics;
    puts(rule);
    print_moment("sdiag output at ", reply->now);
    print_moment("Data since      ", statistics->since);
    puts(rule);
    for (size_t i = 0; i < count; i++)
        printf("%s%" PRIu64 "\n", figures[i].label, figures[i].value);
    printf("\tPolicy: %s\n\nRemote Procedure Call statistics by message type\n",
           statistics->policy);
    for (size_t i = 0; i < statistics->n_requests; i++)
        printf("\t%-40s(%5u) count:%" PRIu64 "\n", statistics->requests[i]->kind,
               statistics->requests[i]->number, statistics->requests[i]->count);
}

static void print_json(const Reply *reply, const struct figure *figures, size_t count)
{
    const Statistics *statistics = reply->statistics;
    json_t *requests = json_array();
    json_t *object = json_pack("{sIsIssso}", "req_time", (json_int_t)reply->now, "req_time_start",
                               (json_int_t)statistics->since, "policy", statistics->policy,
                               "rpcs_by_message_type", requests);
    for (size_t i = 0; i < count; i++)
        json_object_set_new(object, figures[i].key, json_integer((json_int_t)figures[i].value));
    for (size_t i = 0; i < statistics->n_requests; i++) {
        const RequestCount *request = statistics->requests[i];
        json_array_append_new(requests, json_pack("{sssIsI}", "message_type", request->kind,
                                                  "type_id", (json_int_t)request->number, "count",
                                                  (json_int_t)request->count));
    }
    json_print(json_pack("{sos[]}", "statistics", object, "errors"));
}

static void report(const Reply *reply, bool json)
{
    const Statistics *s = reply->statistics;
    uint64_t minutes = (uint64_t)MAX((reply->now - s->scheduler_since) / MINUTE, (seconds)1);
    const struct figure figures[] = {
        /* One loop serves every request, and no order waits in a queue of its own. */
        {"Server thread count:  ", "server_thread_count", 1},
        {"Agent queue size:     ", "agent_queue_size", 0},
        {"DBD Agent queue size: ", "dbd_agent_queue_size", 0},
        {"\nJobs submitted: ", "jobs_submitted", s->jobs_submitted},
        {"Jobs started:   ", "jobs_started", s->jobs_started},
        {"Jobs completed: ", "jobs_completed", s->jobs_completed},
        {"Jobs canceled:  ", "jobs_canceled", s->jobs_cancelled},
        {"Jobs failed:    ", "jobs_failed", s->jobs_failed},
        {"Jobs preempted: ", "jobs_preempted", s->jobs_preempted},
        {"Preemptors:     ", "preemptors", s->preemptions},
        {"\nJobs pending:   ", "jobs_pending", s->jobs_pending},
        {"Jobs running:   ", "jobs_running", s->jobs_running},
        {"\nMain schedule statistics (microseconds):\n\tLast cycle:   ", "schedule_cycle_last",
         s->last_pass_us},
        {"\tMax cycle:    ", "schedule_cycle_max", s->longest_pass_us},
        {"\tTotal cycles: ", "schedule_cycle_total", s->passes},
        {"\tMean cycle:   ", "schedule_cycle_mean", mean(s->work_us, s->passes)},
        {"\tMean depth cycle:  ", "schedule_cycle_mean_depth", mean(s->tries, s->passes)},
        {"\tCycles per minute: ", "schedule_cycle_per_minute", s->passes / minutes},
        {"\tLast queue length: ", "schedule_queue_length", s->queued},
        {"\nBackfilling stats\n\tTotal backfilled jobs (since last slurm start): ",
         "bf_backfilled_jobs", s->backfilled},
        {"\tTotal backfilled jobs (since last stats cycle start): ", "bf_last_backfilled_jobs",
         s->backfilled},
        {"\tTotal cycles: ", "bf_cycle_counter", s->estimate_rounds},
        {"\tDepth Mean: ", "bf_depth_mean", mean(s->estimates, s->estimate_rounds)},
        {"\nThe plan\n\tJobs with reservations: ", "plan_reservations", s->bookings},
        {"\tShapes of job: ", "plan_shapes", s->shapes},
    };
    (json ? print_json : print_text)(reply, figures, ARRAY_LEN(figures));
}

static int run(void *values, struct client *client, struct arena *arena, struct error *err)
{
    const struct options *options = values;
    struct display display = {0};
    const Reply *reply = site_ask(client, REQUEST__BODY_READ_STATISTICS, &display, arena, err);
    if (reply)
        report(reply, options->json);
    return reply ? 0 : -1;
}

int sdiag_main(int argc, char **argv)
{
    struct options options = {0};
    return flags_run(&command_line, argc, argv, &options, &options.clusters, run);
}
