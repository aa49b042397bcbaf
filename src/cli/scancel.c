/* scancel: cancels or signals the jobs and steps that are named, or that match every filter. */
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/cli.h"
#include "cli/view/flags.h"
#include "model/states.h"
#include "options/options.h"
#include "view/job_walk.h"
#include "wire/job_ref.h"

struct wishes {
    const char *account, *name, *nodes, *partition, *qos, *reservation, *state, *user, *wckey;
    const char *signal, *clusters; /* what comes before `signal` is a filter */
    bool me, batch, full, interactive, quiet, verbose;
};

#define TEXT(member, argument) FLAG_TEXT, offsetof(struct wishes, member), argument
#define SWITCH(member) FLAG_SWITCH, offsetof(struct wishes, member), NULL

static const struct flag flags[] = {
    {"account", 'A', TEXT(account, "NAME"), "Only jobs of this account", "SCANCEL_ACCOUNT"},
    {"name", 'n', TEXT(name, "NAME"), "Only jobs of this name", "SCANCEL_NAME"},
    {"jobname", 0, TEXT(name, "NAME"), NULL, NULL},
    {"nodelist", 'w', TEXT(nodes, "NODES"), "Only jobs on any of these; with a '/', a file", NULL},
    {"partition", 'p', TEXT(partition, "NAMES"), "Only jobs in these", "SCANCEL_PARTITION"},
    {"qos", 'q', TEXT(qos, "NAME"), "Only jobs with this QOS", "SCANCEL_QOS"},
    {"reservation", 'R', TEXT(reservation, "NAME"), "Only jobs in this reservation", NULL},
    {"state", 't', TEXT(state, "STATES"), "Only PENDING, RUNNING or SUSPENDED", "SCANCEL_STATE"},
    {"user", 'u', TEXT(user, "NAME"), "Only this user's jobs", "SCANCEL_USER"},
    {"me", 0, SWITCH(me), "Only your own jobs", NULL},
    {"wckey", 0, TEXT(wckey, "KEY"), "Only jobs with this label", "SCANCEL_WCKEY"},
    {"signal", 's', TEXT(signal, "SIGNAL"), "Send this to the steps, and cancel nothing", NULL},
    {"batch", 'b', SWITCH(batch), "Send it to the script's shell instead", "SCANCEL_BATCH"},
    {"full", 'f', SWITCH(full), "Send it to every process of the job", "SCANCEL_FULL"},
    {"interactive", 'i', SWITCH(interactive), "Ask before each job", "SCANCEL_INTERACTIVE"},
    {"clusters", 'M', TEXT(clusters, "NAMES"), "Must name this cluster", "SLURM_CLUSTERS"},
    {"quiet", 'Q', SWITCH(quiet), "Say nothing of jobs that have ended", NULL},
    {"verbose", 'v', SWITCH(verbose), "Name each job, even one that has ended", "SCANCEL_VERBOSE"},
    {"ctld", 0, FLAG_IMPLIED, .help = "Go through the controller, as always"},
    {"hurry", 'H', FLAG_IMPLIED, .help = "Stage no data out, as always"},
    {"sibling", 0, FLAG_REFUSED, 0, "CLUSTER", "Berth has no federations", NULL},
};

static const struct command_line command_line = {
    .synopsis = "[OPTION...] [JOB[_TASKS][.STEP]...]",
    .purpose =
        "Cancels or signals the jobs that are named and pass every filter. With filters alone,\n"
        "it takes all the jobs that pass them.",
    .flags = flags,
    .flag_count = ARRAY_LEN(flags),
};

struct scancel {
    struct arena arena;
    struct client client;
    struct wishes given;
    JobFilter filter;
    Act act;
};

static int add_states(struct scancel *scancel, const char *list, struct error *err)
{
    char *rest = arena_strdup(&scancel->arena, list);
    for (const char *name; (name = strsep(&rest, ","));) {
        JobState state;
        if (!job_state_parse(name, &state) || job_state_is_final(state))
            return fail(err, ERR_INVALID,
                        "Invalid job state specified: '%s' is not PENDING, RUNNING or SUSPENDED",
                        name);
        MESSAGE_APPEND(&scancel->arena, &scancel->filter, states, state);
    }
    return 0;
}

/* An empty filter is usually an unset shell variable, and must not come to mean every job. */
static int check_filters(const struct scancel *scancel, struct error *err)
{
    bool any = scancel->filter.n_refs > 0 || scancel->given.me;
    for (const struct flag *flag = flags; flag < flags + ARRAY_LEN(flags); flag++) {
        if (flag->kind != FLAG_TEXT || flag->offset >= offsetof(struct wishes, signal))
            continue;
        const char *value = *(const char *const *)((const char *)&scancel->given + flag->offset);
        if (value && !value[strspn(value, ", ")])
            return fail(err, ERR_INVALID, "--%s is empty", flag->name);
        any |= value != NULL;
    }
    if (!any)
        return fail(err, ERR_INVALID,
                    "No job identification provided: name jobs, or give a filter such as --me");
    return 0;
}

static int make_filter(struct scancel *scancel, struct error *err)
{
    const struct wishes *given = &scancel->given;
    struct arena *arena = &scancel->arena;
    JobFilter *filter = &scancel->filter;
    uint32_t uid = getuid();
    if (check_filters(scancel, err) < 0 ||
        (given->user && !given->me && cli_parse_user(given->user, &uid, err) < 0) ||
        (given->state && add_states(scancel, given->state, err) < 0) ||
        (given->nodes && hosts_parse(arena, given->nodes, &filter->nodes, err) < 0))
        return -1;
    if (given->user || given->me)
        MESSAGE_APPEND(arena, filter, uids, uid);
    if (given->account)
        MESSAGE_APPEND(arena, filter, accounts, given->account);
    if (given->name)
        MESSAGE_APPEND(arena, filter, names, given->name);
    if (given->qos)
        MESSAGE_APPEND(arena, filter, qos, given->qos);
    for (char *rest = given->partition ? arena_strdup(arena, given->partition) : NULL; rest;)
        MESSAGE_APPEND(arena, filter, partitions, strsep(&rest, ","));
    filter->reservation = given->reservation ? given->reservation : "";
    filter->wckey = given->wckey ? given->wckey : "";
    return 0;
}

static int make_act(struct scancel *scancel, struct error *err)
{
    const struct wishes *given = &scancel->given;
    if (given->quiet && given->verbose)
        return fail(err, ERR_INVALID, "--quiet and --verbose are mutually exclusive");
    Act *act = &scancel->act;
    act->jobs = &scancel->filter;
    act->target = given->full    ? ACT__TARGET__EVERYTHING
                  : given->batch ? ACT__TARGET__SCRIPT_SHELL
                                 : ACT__TARGET__STEPS;
    if (given->signal && signal_parse(given->signal, &act->signal, err) < 0)
        return -1;
    act->verb = act->signal ? ACT__VERB__SIGNAL : ACT__VERB__CANCEL;
    return make_filter(scancel, err);
}

static bool user_agrees(const struct scancel *scancel, const JobRef *ref, const JobRecord *job)
{
    struct buf question = {0};
    buf_printf(&question, "%s %s_id=", scancel->given.signal ? "Signal" : "Cancel",
               ref->has_step ? "step" : "job");
    job_ref_format(ref, &question);
    buf_puts(&question, " name=");
    text_put_printable(&question, job->name);
    buf_printf(&question, " partition=%s [y/n]? ", job->n_parts ? job->parts[0]->partitions : "");

    char *answer = NULL;
    size_t size = 0;
    bool answered;
    do {
        fputs(buf_text(&question), stdout);
        fflush(stdout);
        answered = getline(&answer, &size, stdin) > 0;
    } while (answered && !strchr("yYnN", *answer));
    bool yes = answered && strchr("yY", *answer);
    free(answer);
    buf_free(&question);
    return yes;
}

/* Asks about each job that one name selects, or with no name, that the filters do. */
static int ask_about(struct scancel *scancel, JobRef *named, JobFilter *agreed, struct error *err)
{
    JobFilter filter = scancel->filter;
    filter.refs = &named;
    filter.n_refs = named != NULL;
    ListJobs list = LIST_JOBS__INIT;
    list.filter = &filter;
    do {
        Request request = REQUEST__INIT;
        request.body_case = REQUEST__BODY_LIST_JOBS;
        request.list_jobs = &list;
        const Reply *reply = client_call(&scancel->client, &request, &scancel->arena, err);
        if (!reply)
            return err->code == ERR_NOT_FOUND ? 0 : -1;
        for (size_t i = 0; i < reply->n_jobs; i++) {
            const JobRecord *job = reply->jobs[i];
            if (job_state_is_final(job->state))
                continue;
            JobRef *ref = named ? named : ref_to_record(&scancel->arena, job);
            if (user_agrees(scancel, ref, job))
                MESSAGE_APPEND(&scancel->arena, agreed, refs, ref);
            if (named)
                return 0;
        }
        list.page = reply->next_page;
    } while (list.page);
    return 0;
}

/* Narrows the filter to the jobs that the user agrees to. */
static int ask(struct scancel *scancel, struct error *err)
{
    JobFilter *filter = &scancel->filter, agreed = JOB_FILTER__INIT;
    if (!filter->n_refs && ask_about(scancel, NULL, &agreed, err) < 0)
        return -1;
    for (size_t i = 0; i < filter->n_refs; i++)
        if (ask_about(scancel, filter->refs[i], &agreed, err) < 0)
            return -1;
    filter->refs = agreed.refs;
    filter->n_refs = agreed.n_refs;
    return 0;
}

static void announce(const struct scancel *scancel)
{
    for (size_t i = 0; i < scancel->filter.n_refs; i++) {
        const JobRef *ref = scancel->filter.refs[i];
        const char *kind = ref->has_step ? "step" : "job";
        struct buf name = {0};
        job_ref_format(ref, &name);
        if (scancel->act.verb == ACT__VERB__SIGNAL)
            cli_notice("Signal %" PRIu32 " to %s %s", scancel->act.signal, kind, buf_text(&name));
        else
            cli_notice("Terminating %s %s", kind, buf_text(&name));
        buf_free(&name);
    }
}

/* To cancel a job that is gone is a success, and to signal one is not. */
static int report(const struct scancel *scancel, const Reply *reply)
{
    int status = 0;
    cli_show_warnings(reply);
    for (size_t i = 0; i < reply->n_refusals; i++) {
        const Refusal *refusal = reply->refusals[i];
        bool gone = refusal->code == ERR_NOT_FOUND || refusal->code == ERR_FINISHED;
        bool failed = !gone || (scancel->act.verb == ACT__VERB__SIGNAL && !scancel->given.quiet);
        if (failed || scancel->given.verbose)
            cli_error("Kill job error on job id %s: %s", refusal->subject, refusal->message);
        status |= failed;
    }
    return status;
}

/* Returns the exit status, or -1. */
static int run(struct scancel *scancel, const string_vec *jobs, struct error *err)
{
    const struct wishes *given = &scancel->given;
    vec_each (job, jobs)
        if (job_refs_parse(&scancel->filter, *job, &scancel->arena, err) < 0)
            return -1;
    scancel->client.cluster = given->clusters ? given->clusters : "";
    if (make_act(scancel, err) < 0 || (given->interactive && ask(scancel, err) < 0))
        return -1;
    if (given->interactive && !scancel->filter.n_refs)
        return 0;
    if (given->verbose)
        announce(scancel);

    Request request = REQUEST__INIT;
    request.body_case = REQUEST__BODY_ACT;
    request.act = &scancel->act;
    const Reply *reply = client_call(&scancel->client, &request, &scancel->arena, err);
    return reply ? report(scancel, reply) : -1;
}

int scancel_main(int argc, char **argv)
{
    struct scancel scancel = {.filter = JOB_FILTER__INIT, .act = ACT__INIT};
    struct error err;
    client_init(&scancel.client);
    string_vec jobs = {0};
    enum flags_outcome outcome =
        flags_read(&command_line, argc, argv, &scancel.given, &scancel.arena, &jobs);
    int status = outcome == FLAGS_READ ? run(&scancel, &jobs, &err) : outcome == FLAGS_WRONG;
    vec_free(&jobs);
    if (status < 0)
        cli_error("%s", err.message);
    client_close(&scancel.client);
    arena_free(&scancel.arena);
    return status != 0;
}
