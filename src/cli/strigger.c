/* strigger: programs to run when something happens to a node or a job. */
#include <stdio.h>

#include "base/text.h"
#include "cli/cli.h"
#include "cli/view/flags.h"
#include "cli/view/output.h"

static const char *const event_names[] = {
    [TRIGGER__EVENT__UP] = "up",
    [TRIGGER__EVENT__DOWN] = "down",
    [TRIGGER__EVENT__FAIL] = "fail",
    [TRIGGER__EVENT__TIME] = "time",
    [TRIGGER__EVENT__FINI] = "fini",
    [TRIGGER__EVENT__RECONFIG] = "reconfig",
    [TRIGGER__EVENT__IDLE] = "idle",
    [TRIGGER__EVENT__DRAINED] = "drained",
    [TRIGGER__EVENT__PRIMARY_FAILURE] = "primary_slurmctld_failure",
    [TRIGGER__EVENT__PRIMARY_RESUMED_OPERATION] = "primary_slurmctld_resumed_operation",
    [TRIGGER__EVENT__PRIMARY_RESUMED_CONTROL] = "primary_slurmctld_resumed_control",
    [TRIGGER__EVENT__BACKUP_FAILURE] = "backup_slurmctld_failure",
    [TRIGGER__EVENT__BACKUP_RESUMED_OPERATION] = "backup_slurmctld_resumed_operation",
    [TRIGGER__EVENT__BACKUP_ASSUMED_CONTROL] = "backup_slurmctld_assumed_control",
};

struct options {
    bool set, get, clear, no_header, quiet;
    bool events[ARRAY_LEN(event_names)];
    const char *clusters, *flags, *id, *job, *nodes, *offset, *program, *user;
};

#define IN(member) offsetof(struct options, member)
#define EVENT(name) FLAG_ON, IN(events[TRIGGER__EVENT__##name])
#define NO_DATABASE FLAG_REFUSED, .help = "Berth has no slurmdbd or database server"

static const struct flag flags[] = {
    {"set", 0, FLAG_ON, IN(set), .help = "Add a trigger"},
    {"get", 0, FLAG_ON, IN(get), .help = "List triggers"},
    {"clear", 0, FLAG_ON, IN(clear), .help = "Remove those of an --id, --jobid or --user"},
    {"down", 'd', EVENT(DOWN), .help = "When a node goes down"},
    {"up", 'u', EVENT(UP), .help = "When a node that was down returns"},
    {"drained", 'D', EVENT(DRAINED), .help = "When a draining node has no job left"},
    {"fail", 'F', EVENT(FAIL), .help = "When a node is set to State=FAIL"},
    {"idle", 'I', EVENT(IDLE), .help = "When a node has been idle for --offset"},
    {"fini", 'f', EVENT(FINI), .help = "When the job has ended"},
    {"time", 't', EVENT(TIME), .help = "When the job reaches its time limit"},
    {"reconfig", 'r', EVENT(RECONFIG), .help = "When the configuration or a node's state changes"},
    {"node", 'n', FLAG_OPTIONAL, IN(nodes), "NODES", .help = "These nodes, and not all"},
    {"jobid", 'j', FLAG_TEXT, IN(job), "JOB", .help = "This job, or its nodes"},
    {"offset", 'o', FLAG_TEXT, IN(offset), "SECONDS", .help = "Run this much later, or earlier"},
    {"program", 'p', FLAG_TEXT, IN(program), "PATH", .help = "What to run, and its arguments"},
    {"flags", 0, FLAG_TEXT, IN(flags), "PERM", .help = "Keep the trigger after it has fired"},
    {"id", 'i', FLAG_TEXT, IN(id), "ID", .help = "This trigger"},
    {"user", 0, FLAG_TEXT, IN(user), "USER", .help = "This user's triggers"},
    {"noheader", 'N', FLAG_ON, IN(no_header), .help = "Leave out the header"},
    {"quiet", 'Q', FLAG_ON, IN(quiet), .help = "It is no error if there is nothing to clear"},
    {"verbose", 'v', FLAG_IMPLIED, .help = "Changes nothing"},
    {"clusters", 'M', FLAG_TEXT, IN(clusters), "NAME", "This cluster", "SLURM_CLUSTERS"},
    {"primary_slurmctld_failure", 'a', EVENT(PRIMARY_FAILURE),
     .help = "When the primary controller stops"},
    {"primary_slurmctld_resumed_operation", 'A', EVENT(PRIMARY_RESUMED_OPERATION),
     .help = "When it returns"},
    {"primary_slurmctld_resumed_control", 'b', EVENT(PRIMARY_RESUMED_CONTROL),
     .help = "When it leads again"},
    {"backup_slurmctld_failure", 'B', EVENT(BACKUP_FAILURE),
     .help = "When another controller stops"},
    {"backup_slurmctld_resumed_operation", 'c', EVENT(BACKUP_RESUMED_OPERATION),
     .help = "When such a one returns"},
    {"backup_slurmctld_assumed_control", 'C', EVENT(BACKUP_ASSUMED_CONTROL),
     .help = "When such a one takes over"},
    {"primary_slurmctld_acct_buffer_full", 'e', NO_DATABASE},
    {"primary_database_failure", 'h', NO_DATABASE},
    {"primary_database_resumed_operation", 'H', NO_DATABASE},
    {"primary_slurmdbd_failure", 'g', NO_DATABASE},
    {"primary_slurmdbd_resumed_operation", 'G', NO_DATABASE},
    {"burst_buffer", 0, FLAG_REFUSED, .help = "Berth has no burst buffers"},
    {"front_end", 0, FLAG_REFUSED, .help = "Berth has no front end nodes"},
};

static const struct command_line command_line = {
    "--set|--get|--clear [OPTION...]", "Run a program when something happens to a node or a job.",
    flags, ARRAY_LEN(flags), NULL};

static int parse_id(const char *option, const char *text, uint32_t *id, struct error *err)
{
    uint64_t number = 0;
    if (text && (!text_to_number(text, INT32_MAX, &number) || !number))
        return fail(err, ERR_INVALID, "%s: '%s' is not an id", option, text);
    *id = (uint32_t)number;
    return 0;
}

static uint32_t events_of(const struct options *options)
{
    uint32_t events = 0;
    for (size_t i = 0; i < ARRAY_LEN(options->events); i++)
        events |= (uint32_t)options->events[i] << i;
    return events;
}

static int make_trigger(const struct options *options, Trigger *trigger, struct error *err)
{
    if (options->id || options->user)
        return fail(err, ERR_INVALID, "--id and --user go with --get or --clear");
    if (!options->program)
        return fail(err, ERR_INVALID, "--set needs --program");
    if (options->flags && !text_equal_nocase(options->flags, "PERM"))
        return fail(err, ERR_INVALID, "--flags: '%s' is not PERM", options->flags);
    const char *offset = options->offset ? options->offset : "0";
    uint64_t size;
    if (!text_to_number(offset + (*offset == '-' || *offset == '+'), INT32_MAX, &size))
        return fail(err, ERR_INVALID, "--offset: '%s' is not a number of seconds", offset);

    trigger->events = events_of(options);
    trigger->offset = *offset == '-' ? -(int64_t)size : (int64_t)size;
    trigger->nodes = options->nodes ? options->nodes : "";
    trigger->permanent = options->flags != NULL;
    trigger->program = options->program;
    return parse_id("--jobid", options->job, &trigger->job, err);
}

static int make_filter(const struct options *options, TriggerFilter *filter, struct error *err)
{
    if (options->clear && (events_of(options) || options->nodes || options->program))
        return fail(err, ERR_INVALID, "--clear chooses triggers by --id, --jobid and --user alone");
    filter->has_uid = options->user != NULL;
    if (parse_id("--id", options->id, &filter->id, err) < 0 ||
        parse_id("--jobid", options->job, &filter->job, err) < 0)
        return -1;
    return options->user ? cli_parse_user(options->user, &filter->uid, err) : 0;
}

static bool is_listed(const struct options *options, const Trigger *trigger)
{
    return (!events_of(options) || trigger->events & events_of(options)) &&
           (!options->nodes || !trigger->job) &&
           (!options->nodes || !*options->nodes || text_equal(options->nodes, trigger->nodes)) &&
           (!options->program || text_equal(options->program, trigger->program));
}

static void print_trigger(struct buf *out, const Trigger *trigger, struct arena *arena)
{
    struct buf type = {0};
    for (size_t i = 1; i < ARRAY_LEN(event_names); i++) {
        if (trigger->events >> i & 1) {
            buf_separate(&type, ",");
            buf_puts(&type, event_names[i]);
        }
    }
    const char *nodes = *trigger->nodes ? trigger->nodes : "*";
    text_put_printable(
        out, arena_printf(arena, "%7u %-9s %7s %-35s %6jd %-8s %-5s %s", trigger->id,
                          trigger->job ? "job" : "node",
                          trigger->job ? arena_printf(arena, "%u", trigger->job) : nodes,
                          arena_take(arena, &type), (intmax_t)trigger->offset, trigger->user,
                          trigger->permanent ? "PERM" : "", trigger->program));
    buf_putc(out, '\n');
}

static void print_triggers(const struct options *options, const Reply *reply, struct arena *arena)
{
    struct buf out = {0};
    for (size_t i = 0; i < reply->n_triggers; i++) {
        if (!is_listed(options, reply->triggers[i]))
            continue;
        if (!out.length && !options->no_header)
            buf_printf(&out, "TRIG_ID RES_TYPE   RES_ID %-35s OFFSET USER     FLAGS PROGRAM\n",
                       "TYPE");
        print_trigger(&out, reply->triggers[i], arena);
    }
    output_close(&out);
}

static int run(void *values, struct client *client, struct arena *arena, struct error *err)
{
    const struct options *options = values;
    if (options->set + options->get + options->clear != 1)
        return fail(err, ERR_INVALID, "give one of --set, --get and --clear");
    Trigger trigger = TRIGGER__INIT;
    TriggerFilter filter = TRIGGER_FILTER__INIT;
    Request request = REQUEST__INIT;
    if (options->set) {
        request.body_case = REQUEST__BODY_SET_TRIGGER;
        request.set_trigger = &trigger;
    } else if (options->get) {
        request.body_case = REQUEST__BODY_LIST_TRIGGERS;
        request.list_triggers = &filter;
    } else {
        request.body_case = REQUEST__BODY_CLEAR_TRIGGERS;
        request.clear_triggers = &filter;
    }
    if ((options->set ? make_trigger(options, &trigger, err) : make_filter(options, &filter, err)) <
        0)
        return -1;

    const Reply *reply = client_call(client, &request, arena, err);
    if (!reply)
        return options->quiet && err->code == ERR_NOT_FOUND ? 0 : -1;
    print_triggers(options, reply, arena);
    return 0;
}

int strigger_main(int argc, char **argv)
{
    struct options options = {0};
    return flags_run(&command_line, argc, argv, &options, &options.clusters, run);
}
