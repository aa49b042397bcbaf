#include "sim/command.h"

#include <getopt.h>

#include "base/clock.h"
#include "base/sizes.h"
#include "base/text.h"
#include "sim/variant.h"

enum {
    DEFAULT_SEED = 42,
    MOST_INFLATION = 100,
    FIRST_CODE = 256, /* of getopt's, past those of letters */
};

/* ---- Values ---- */

typedef int option_parser(struct command *command, const char *text, void *field,
                          struct error *err);

static int take_flag(UNUSED struct command *command, UNUSED const char *text, void *field,
                     UNUSED struct error *err)
{
    *(bool *)field = true;
    return 0;
}

static int take_text(UNUSED struct command *command, const char *text, void *field,
                     UNUSED struct error *err)
{
    *(const char **)field = text;
    return 0;
}

static int take_names(struct command *command, const char *text, string_vec *list,
                      int (*check)(const char *name, struct error *err), struct error *err)
{
    string_vec names = {0};
    text_split(&command->arena, text_lower(&command->arena, text), ", ", &names);
    int result = names.count ? 0 : check(text, err);
    for (size_t i = 0; result == 0 && i < names.count; i++) {
        const char *name = names.at[i];
        scan_word_nocase(&name, "sched/");
        result = check(name, err);
        if (!text_is_among(name, list->at, list->count))
            vec_push(list, name);
    }
    vec_free(&names);
    return result;
}

static int take_policies(struct command *command, const char *text, void *field, struct error *err)
{
    return take_names(command, text, field, variant_check_policy, err);
}

static int take_placements(struct command *command, const char *text, void *field,
                           struct error *err)
{
    return take_names(command, text, field, variant_check_placement, err);
}

static int take_pool_size(UNUSED struct command *command, const char *text, void *field,
                          struct error *err)
{
    uint64_t count;
    if (!text_to_number(text, UINT32_MAX, &count) || !count)
        return fail(err, ERR_INVALID, "'%s' is not a whole number above 0", text);
    *(uint64_t *)field = count * MILLI;
    return 0;
}

static int take_time_limit(UNUSED struct command *command, const char *text, void *field,
                           struct error *err)
{
    if (duration_parse(text, field, err) < 0)
        return -1;
    if (!*(seconds *)field)
        *(seconds *)field = FOREVER;
    return 0;
}

static int take_duration(UNUSED struct command *command, const char *text, void *field,
                         struct error *err)
{
    return duration_parse(text, field, err);
}

static int take_moment(UNUSED struct command *command, const char *text, void *field,
                       struct error *err)
{
    return moment_parse(text, clock_now(), MOMENT_PAST, field, err);
}

static int take_date_order(UNUSED struct command *command, const char *text, void *field,
                           struct error *err)
{
    if (!text_equal(text, "dmy") && !text_equal(text, "mdy"))
        return fail(err, ERR_INVALID, "'%s' is neither dmy nor mdy", text);
    *(unsigned *)field = *text == 'd' ? DAY_FIRST : MONTH_FIRST;
    return 0;
}

static int take_decimal_mark(UNUSED struct command *command, const char *text, void *field,
                             struct error *err)
{
    if (!text_equal(text, "point") && !text_equal(text, "comma"))
        return fail(err, ERR_INVALID, "'%s' is neither point nor comma", text);
    *(unsigned *)field = *text == 'p' ? DECIMAL_POINT : DECIMAL_COMMA;
    return 0;
}

static int take_factor(UNUSED struct command *command, const char *text, void *field,
                       struct error *err)
{
    char *end;
    double factor = strtod(text, &end);
    if (*end || !(factor >= 0.01 && factor <= MOST_INFLATION))
        return fail(err, ERR_INVALID, "'%s' is not a factor from 0.01 to %d: 1.3 means 130%%", text,
                    MOST_INFLATION);
    *(double *)field = factor;
    return 0;
}

static int take_seed(UNUSED struct command *command, const char *text, void *field,
                     struct error *err)
{
    if (!text_to_number(text, UINT64_MAX, field))
        return fail(err, ERR_INVALID, "'%s' is not a whole number", text);
    return 0;
}

/* ---- Options ---- */

#define IN(field) offsetof(struct command, field)
#define REPLAYS (FORM_TRACE | FORM_HISTORY)
#define FILES (FORM_TRACE | FORM_FILL)
#define ANY (REPLAYS | FORM_FILL)

static const struct flag {
    const char *name, *argument;
    unsigned forms;
    option_parser *parse;
    size_t offset;
    const char *help;
} flags[] = {
    {"trace", "F", FILES, take_text, IN(trace), "SWF, `sacct -P` output or CSV, plain or gzipped"},
    {"history", NULL, FORM_HISTORY, take_flag, IN(history), "replay the running cluster's jobs"},
    {"since", "T", FORM_HISTORY, take_moment, IN(since), "only from then on, such as now-7days"},
    {"conf", "F", REPLAYS, take_text, IN(conf), "the slurm.conf to run them on"},
    {"accounts", "F", REPLAYS, take_text, IN(accounts), "sacctmgr commands, or a dump"},
    {"checkpoint", "T", REPLAYS, take_duration, IN(checkpoint),
     "a preempted job resumes from its last multiple of T"},
    {"partition", "P,...", REPLAYS, take_text, IN(partition),
     "for jobs that name none of its partitions"},
    {"cpus", "N", FORM_TRACE, take_pool_size, IN(pool.cpu_milli),
     "in place of --conf: a flat pool of N CPUs"},
    {"gpus", "N", FORM_TRACE, take_pool_size, IN(pool.gpu_milli), "or of N GPUs, or of both"},
    {"policy", "P,...", REPLAYS, take_policies, IN(policies),
     "fcfs, sjf, easy, conservative, adaptive, builtin, backfill"},
    {"placement", "P,...", ANY, take_placements, IN(placements), "fragment, pack, dominant, first"},
    {"time-limit", "T", FORM_TRACE, take_time_limit, IN(reading.time_limit),
     "for a trace that has none (default: each job's run time)"},
    {"dates", "dmy|mdy", FORM_TRACE, take_date_order, IN(reading.notation.date_order),
     "what 01/02/2024 means, if the file does not show"},
    {"decimal", "point|comma", FILES, take_decimal_mark, IN(reading.notation.decimal),
     "what 1,234 means, if the file does not show"},
    {"fill", NULL, FORM_FILL, take_flag, IN(fill), "offer each pod once, and see how much fits"},
    {"nodes", "F", FORM_FILL, take_text, IN(nodes), "the nodes to fill"},
    {"inflate", "X", FORM_FILL, take_factor, IN(inflate),
     "shuffle the pods, and ask for X times the nodes' GPUs"},
    {"seed", "N", FORM_FILL, take_seed, IN(seed), "for --inflate (default: 42)"},
    {"starts", "OUT", REPLAYS, take_text, IN(starts), "write each job's start time, as CSV"},
    {"placements", "OUT", FORM_FILL, take_text, IN(placed), "write where each pod went, as CSV"},
    {"html", "OUT", ANY, take_text, IN(html), "write a report with charts"},
    {"json", NULL, ANY, take_flag, IN(json), "print JSON"},
    {"version", NULL, ANY, take_flag, IN(version), "print the version"},
    {"help", NULL, ANY, take_flag, IN(help), "print this"},
};

void command_help(struct buf *out)
{
    buf_puts(out,
             "usage: berth sim --trace F [--conf F] [--policy P,...] [--placement P,...]\n"
             "       berth sim --history [--since T] --conf NEW.conf\n"
             "       berth sim --fill --nodes NODES.csv --trace PODS.csv [--inflate X]\n\n"
             "Runs a workload through the controller's own scheduler, in virtual time. A list\n"
             "of policies or placements compares them side by side.\n\n");
    for (const struct flag *flag = flags; flag < flags + ARRAY_LEN(flags); flag++)
        buf_printf(out, "  --%s %-*s%s\n", flag->name, 20 - (int)strlen(flag->name),
                   flag->argument ? flag->argument : "", flag->help);
}

/* `given` has a bit for each row of the table. */
static int check_form(const struct command *command, uint32_t given, struct error *err)
{
    const char *form = command->fill ? "--fill" : command->history ? "--history" : "--trace alone";
    for (size_t i = 0; i < ARRAY_LEN(flags); i++) {
        if (!(given >> i & 1))
            continue;
        if (!(flags[i].forms & command->form))
            return fail(err, ERR_INVALID, "--%s does not go with %s", flags[i].name, form);
        if (flags[i].offset == IN(seed) && !command->inflate)
            return fail(err, ERR_INVALID, "--seed has no effect without --inflate");
    }
    if (command->history && !command->conf)
        return fail(err, ERR_INVALID, "--history needs --conf, with the settings to try");
    if (command->fill && (!command->nodes || !command->trace))
        return fail(err, ERR_INVALID, "--fill needs --nodes and --trace");
    if (!command->history && !command->trace)
        return fail(err, ERR_INVALID, "give --trace, --history or --fill");
    if (command->partition && !command->conf)
        return fail(err, ERR_INVALID, "--partition needs --conf");
    if (command->conf && (command->pool.cpu_milli || command->pool.gpu_milli))
        return fail(err, ERR_INVALID, "give either --conf, or --cpus and --gpus for a flat pool");
    return 0;
}

static int refuse_unknown(const char *word, struct arena *arena, struct error *err)
{
    const char *name = word + strspn(word, "-");
    struct suggestion near = {.typed = arena_strndup(arena, name, strcspn(name, "="))};
    for (size_t i = 0; i < ARRAY_LEN(flags); i++)
        suggestion_offer(&near, flags[i].name);
    if (near.best)
        return fail(err, ERR_INVALID, "unknown option '%s' (did you mean --%s?)", word, near.best);
    return fail(err, ERR_INVALID, "unknown option '%s'", word);
}

int command_parse(struct command *command, int argc, char **argv, struct error *err)
{
    struct option table[ARRAY_LEN(flags) + 1] = {0};
    for (size_t i = 0; i < ARRAY_LEN(flags); i++)
        table[i] = (struct option){flags[i].name, !!flags[i].argument, NULL, FIRST_CODE + (int)i};

    uint32_t given = 0;
    command->seed = DEFAULT_SEED;
    for (int code; (code = getopt_long(argc, argv, ":h", table, NULL)) != -1;) {
        if (code == '?')
            return refuse_unknown(argv[optind - 1], &command->arena, err);
        if (code == ':')
            return fail(err, ERR_INVALID, "%s needs a value", argv[optind - 1]);
        command->help |= code == 'h';
        if (code < FIRST_CODE)
            continue;
        const struct flag *flag = &flags[code - FIRST_CODE];
        if (flag->argument && !*optarg)
            return fail(err, ERR_INVALID, "--%s needs a value", flag->name);
        if (flag->parse(command, optarg, (char *)command + flag->offset, err) < 0)
            return fail_within(err, "--%s", flag->name);
        given |= 1U << (code - FIRST_CODE);
    }
    if (optind < argc)
        return fail(err, ERR_INVALID, "unexpected argument '%s'", argv[optind]);
    command->form = command->fill ? FORM_FILL : command->history ? FORM_HISTORY : FORM_TRACE;
    return command->help || command->version ? 0 : check_form(command, given, err);
}

void command_free(struct command *command)
{
    vec_free(&command->policies);
    vec_free(&command->placements);
    arena_free(&command->arena);
}
