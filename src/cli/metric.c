/* `berth metric`: a job records figures of its own, such as its step time. */
#include <math.h>

#include "base/text.h"
#include "cli/cli.h"
#include "cli/view/flags.h"
#include "cli/view/output.h"

static const struct command_line command_line = {
    .synopsis = "NAME=VALUE...",
    .purpose = "Inside a job: record its own figures, for sacct and `berth report topology`.\n"
               "A later value of a name replaces an earlier one.",
};

static int find_attempt(RecordMetrics *asked, struct error *err)
{
    const char *job = getenv("SLURM_JOB_ID"), *attempt = getenv("SLURM_RESTART_COUNT");
    uint64_t id, restarts = 0;
    if (!job)
        return fail(err, ERR_INVALID, "this is for use inside a job, and SLURM_JOB_ID is not set");
    if (!text_to_number(job, UINT32_MAX, &id) ||
        (attempt && !text_to_number(attempt, UINT32_MAX, &restarts)))
        return fail(err, ERR_INVALID, "SLURM_JOB_ID or SLURM_RESTART_COUNT is not a number");
    asked->job = (uint32_t)id;
    asked->attempt = (uint32_t)restarts;
    return 0;
}

static int add_metric(RecordMetrics *asked, const char *word, struct arena *arena,
                      struct error *err)
{
    char *name = arena_strdup(arena, word), *value = strchr(name, '='), *end;
    if (!value)
        return fail(err, ERR_INVALID, "'%s' is not NAME=VALUE, such as step_time=0.42", word);
    *value++ = '\0';
    value = text_trim(value);
    Metric *metric = MESSAGE_NEW(arena, metric);
    metric->name = name;
    metric->value = strtod(value, &end);
    if (end == value || *end || !isfinite(metric->value))
        return fail(err, ERR_INVALID, "the value of %s is a number without a unit, not '%s'", name,
                    value);
    MESSAGE_APPEND(arena, asked, metrics, metric);
    return 0;
}

static int record(const string_vec *words, struct arena *arena, struct error *err)
{
    Request request = REQUEST__INIT;
    request.body_case = REQUEST__BODY_RECORD_METRICS;
    request.record_metrics = MESSAGE_NEW(arena, record_metrics);
    if (!words->count)
        return fail(err, ERR_INVALID, "give NAME=VALUE, such as step_time=0.42");
    vec_each (word, words)
        if (add_metric(request.record_metrics, *word, arena, err) < 0)
            return -1;
    if (find_attempt(request.record_metrics, err) < 0)
        return -1;

    struct client client;
    client_init(&client);
    int result = client_call(&client, &request, arena, err) ? 0 : -1;
    client_close(&client);
    return result;
}

int metric_main(int argc, char **argv)
{
    struct arena arena = {0};
    string_vec words = {0};
    struct error err;
    cli_name = "berth metric";
    enum flags_outcome outcome = flags_read(&command_line, argc, argv, NULL, &arena, &words);
    int result = outcome == FLAGS_READ ? record(&words, &arena, &err) : outcome == FLAGS_WRONG;
    vec_free(&words);
    arena_free(&arena);
    return output_exit_status(result, &err);
}
