/* scancel: cancels or signals the jobs and steps that are named, or that match every filter. */
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/cli.h"
#include "model/states.h"
#include "options/options.h"
#include "wire/job_ref.h"

enum flag {
    ACCOUNT,
    NAME,
    JOB_NAME,
    NODES,
    PARTITION,
    QOS,
    RESERVATION,
    STATE,
    USER,
    ME,
    WCKEY,
    LAST_FILTER = WCKEY,
    SIGNAL,
    BATCH,
    FULL,
    INTERACTIVE,
    CLUSTERS,
    QUIET,
    VERBOSE,
    CONTROLLER,
    HURRY,
    SIBLING,
    HELP,
    USAGE,
    VERSION,
    FLAG_COUNT,
};

/* A row with no help is another name for the one above. */
static const struct {
    const char *name;
    char letter;
    const char *argument, *variable, *help;
} flags[FLAG_COUNT] = {
    [ACCOUNT] = {"account", 'A', "NAME", "SCANCEL_ACCOUNT", "Only jobs of this account"},
    [NAME] = {"name", 'n', "NAME", "SCANCEL_NAME", "Only jobs of this name"},
    [JOB_NAME] = {"jobname", 0, "NAME", NULL, NULL},
    [NODES] = {"nodelist", 'w', "NODES", NULL, "Only jobs on any of these; with a '/', a file"},
    [PARTITION] = {"partition", 'p', "NAMES", "SCANCEL_PARTITION", "Only jobs in this partition"},
    [QOS] = {"qos", 'q', "NAME", "SCANCEL_QOS", "Only jobs with this quality of service"},
    [RESERVATION] = {"reservation", 'R', "NAME", NULL, "Only jobs in this reservation"},
    [STATE] = {"state", 't', "STATES", "SCANCEL_STATE", "Only PENDING, RUNNING or SUSPENDED jobs"},
    [USER] = {"user", 'u', "NAME", "SCANCEL_USER", "Only this user's jobs"},
    [ME] = {"me", 0, NULL, NULL, "Only your own jobs"},
    [WCKEY] = {"wckey", 0, "KEY", "SCANCEL_WCKEY", "Only jobs with this label"},
    [SIGNAL] = {"signal", 's', "SIGNAL", NULL, "Send this to the steps, and cancel nothing"},
    [BATCH] = {"batch", 'b', NULL, "SCANCEL_BATCH", "Send it to the script's shell instead"},
    [FULL] = {"full", 'f', NULL, "SCANCEL_FULL", "Send it to every process of the job"},
    [INTERACTIVE] = {"interactive", 'i', NULL, "SCANCEL_INTERACTIVE", "Ask before each job"},
    [CLUSTERS] = {"clusters", 'M', "NAMES", "SLURM_CLUSTERS",
                  "Refuse unless this cluster is named"},
    [QUIET] = {"quiet", 'Q', NULL, NULL, "Say nothing of jobs that have ended"},
    [VERBOSE] = {"verbose", 'v', NULL, "SCANCEL_VERBOSE", "Name each job, even one that has ended"},
    [CONTROLLER] = {"ctld", 0, NULL, "SCANCEL_CTLD", "Go through the controller, as always"},
    [HURRY] = {"hurry", 'H', NULL, "SCANCEL_HURRY", "Stage no data out, as always"},
    [SIBLING] = {"sibling", 0, "CLUSTER", NULL, "Refused: Berth has no federations"},
    [HELP] = {"help", 0, NULL, NULL, "Print this"},
    [USAGE] = {"usage", 0, NULL, NULL, NULL},
    [VERSION] = {"version", 'V', NULL, NULL, "Print the version"},
};

struct scancel {
    struct arena arena;
    struct client client;
    const char *given[FLAG_COUNT]; /* "" for one that takes no value; NULL if it was not given */
    JobFilter filter;
    Act act;
};

static void print_help(void)
{
    puts("usage: scancel [OPTION...] [JOB[_TASKS][.STEP]...]\n\n"
         "Cancels or signals the jobs that are named and pass every filter. With filters alone,\n"
         "it takes all the jobs that pass them.\n");
    for (size_t i = 0; i < FLAG_COUNT; i++) {
        if (!flags[i].help)
            continue;
        int width = flags[i].letter ? printf("  -%c, ", flags[i].letter) : printf("      ");
        width += printf("--%s", flags[i].name);
        width += flags[i].argument ? printf("=%s", flags[i].argument) : 0;
        printf("%*s%s\n", 28 - width, "", flags[i].help);
    }
}

static void read_variables(struct scancel *scancel)
{
    for (size_t i = 0; i < FLAG_COUNT; i++) {
        const char *value = flags[i].variable ? getenv(flags[i].variable) : NULL;
        bool off = value && (flags[i].argument ? !*value : *value && strchr("0nNfF", *value));
        scancel->given[i] = off ? NULL : value;
    }
}

enum {
    JOB_WORD = 1, /* what getopt_long() returns for a word that is no option */
    FIRST_LONG = 256,
};

static int read_flags(struct scancel *scancel, int argc, char **argv, struct error *err)
{
    struct option longs[FLAG_COUNT + 1] = {0};
    const char *letters = "-:";
    for (int i = 0; i < FLAG_COUNT; i++) {
        longs[i] = (struct option){flags[i].name, flags[i].argument != NULL, NULL, FIRST_LONG + i};
        if (flags[i].letter)
            letters = arena_printf(&scancel->arena, "%s%c%s", letters, flags[i].letter,
                                   flags[i].argument ? ":" : "");
    }
    for (int found; (found = getopt_long(argc, argv, letters, longs, NULL)) != -1;) {
        if (found == ':')
            return fail(err, ERR_INVALID, "%s needs a value", argv[optind - 1]);
        if (found == '?' && optopt > 0 && optopt < FIRST_LONG)
            return fail(err, ERR_INVALID, "unrecognized option '-%c': see --help", optopt);
        if (found == '?')
            return fail(err, ERR_INVALID, "unrecognized option '%s': see --help", argv[optind - 1]);
        if (found == JOB_WORD && job_refs_parse(&scancel->filter, optarg, &scancel->arena, err) < 0)
            return -1;
        for (int i = 0; i < FLAG_COUNT; i++)
            if (found == FIRST_LONG + i || found == flags[i].letter)
                scancel->given[flags[i].help ? i : i - 1] = optarg ? optarg : "";
    }
    for (; optind < argc; optind++)
        if (job_refs_parse(&scancel->filter, argv[optind], &scancel->arena, err) < 0)
            return -1;
    return 0;
}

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
    bool any = scancel->filter.n_refs > 0;
    for (size_t i = 0; i <= LAST_FILTER; i++) {
        const char *value = scancel->given[i];
        if (value && flags[i].argument && !value[strspn(value, ", ")])
            return fail(err, ERR_INVALID, "--%s is empty", flags[i].name);
        any |= value != NULL;
    }
    if (!any)
        return fail(err, ERR_INVALID,
                    "No job identification provided: name jobs, or give a filter such as --me");
    return 0;
}

static int make_filter(struct scancel *scancel, struct error *err)
{
    const char *const *given = scancel->given;
    struct arena *arena = &scancel->arena;
    JobFilter *filter = &scancel->filter;
    uint32_t uid = getuid();
    if (check_filters(scancel, err) < 0 ||
        (given[USER] && !given[ME] && cli_parse_user(given[USER], &uid, err) < 0) ||
        (given[STATE] && add_states(scancel, given[STATE], err) < 0) ||
        (given[NODES] && hosts_parse(arena, given[NODES], &filter->nodes, err) < 0))
        return -1;
    if (given[USER] || given[ME])
        MESSAGE_APPEND(arena, filter, uids, uid);
    if (given[ACCOUNT])
        MESSAGE_APPEND(arena, filter, accounts, given[ACCOUNT]);
    if (given[NAME])
        MESSAGE_APPEND(arena, filter, names, given[NAME]);
    if (given[QOS])
        MESSAGE_APPEND(arena, filter, qos, given[QOS]);
    for (char *rest = given[PARTITION] ? arena_strdup(arena, given[PARTITION]) : NULL; rest;)
        MESSAGE_APPEND(arena, filter, partitions, strsep(&rest, ","));
    filter->reservation = given[RESERVATION] ? given[RESERVATION] : "";
    filter->wckey = given[WCKEY] ? given[WCKEY] : "";
    return 0;
}

static int make_act(struct scancel *scancel, struct error *err)
{
    const char *const *given = scancel->given;
    if (given[SIBLING])
        return fail(err, ERR_UNSUPPORTED, "--sibling is not supported: Berth has no federations");
    if (given[QUIET] && given[VERBOSE])
        return fail(err, ERR_INVALID, "--quiet and --verbose are mutually exclusive");
    Act *act = &scancel->act;
    act->jobs = &scancel->filter;
    act->target = given[FULL]    ? ACT__TARGET__EVERYTHING
                  : given[BATCH] ? ACT__TARGET__SCRIPT_SHELL
                                 : ACT__TARGET__STEPS;
    if (given[SIGNAL] && signal_parse(given[SIGNAL], &act->signal, err) < 0)
        return -1;
    act->verb = act->signal ? ACT__VERB__SIGNAL : ACT__VERB__CANCEL;
    return make_filter(scancel, err);
}

static bool user_agrees(const struct scancel *scancel, const JobRef *ref, const JobRecord *job)
{
    struct buf question = {0};
    buf_printf(&question, "%s %s_id=", scancel->given[SIGNAL] ? "Signal" : "Cancel",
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

static JobRef *ref_to(struct arena *arena, const JobRecord *job)
{
    JobRef *ref = MESSAGE_NEW(arena, job_ref);
    ref->id = job->array_id ? job->array_id : job->id;
    ref->tasks = job->array_id && !*job->array_tasks
                     ? arena_printf(arena, "%" PRIu32, job->array_task)
                     : job->array_tasks;
    return ref;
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
            JobRef *ref = named ? named : ref_to(&scancel->arena, job);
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
        bool failed = !gone || (scancel->act.verb == ACT__VERB__SIGNAL && !scancel->given[QUIET]);
        if (failed || scancel->given[VERBOSE])
            cli_error("Kill job error on job id %s: %s", refusal->subject, refusal->message);
        status |= failed;
    }
    return status;
}

/* Returns the exit status, or -1. */
static int run(struct scancel *scancel, int argc, char **argv, struct error *err)
{
    const char *const *given = scancel->given;
    read_variables(scancel);
    if (read_flags(scancel, argc, argv, err) < 0)
        return -1;
    if (given[HELP] || given[VERSION]) {
        (given[HELP] ? print_help : cli_print_version)();
        return 0;
    }
    scancel->client.cluster = given[CLUSTERS] ? given[CLUSTERS] : "";
    if (make_act(scancel, err) < 0 || (given[INTERACTIVE] && ask(scancel, err) < 0))
        return -1;
    if (given[INTERACTIVE] && !scancel->filter.n_refs)
        return 0;
    if (given[VERBOSE])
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
    int status = run(&scancel, argc, argv, &err);
    if (status < 0)
        cli_error("%s", err.message);
    client_close(&scancel.client);
    arena_free(&scancel.arena);
    return status != 0;
}
