/* Finding an option by what was typed, and describing them all. */
#include "base/text.h"
#include "model/bind_rule.h"
#include "options/values.h"

enum {
    HELP_COLUMN = 33
};

static const struct {
    const char *typed, *name;
} other_names[] = {
    {"cluster", "clusters"},     {"cpu_bind", "cpu-bind"},
    {"mem_bind", "mem-bind"},    {"ntasks-per-tres", "ntasks-per-gpu"},
    {"pack-group", "het-group"}, {"tasks-per-node", "ntasks-per-node"},
    {"usage", "help"},           {"workdir", "chdir"},
};

const struct option *option_named(enum option_command command, const char *name)
{
    option_each (option, section)
        if ((option->commands & command) && text_equal(option->name, name))
            return option;
    return NULL;
}

bool option_is_honoured(const char *typed)
{
    option_each (option, section)
        if (text_starts_with(typed, "--") && text_equal(typed + 2, option->name))
            return section->support == HONOURED;
    return false;
}

enum support option_support(const struct option *wanted)
{
    option_each (option, section)
        if (option == wanted)
            return section->support;
    abort();
}

bool option_takes_any_text(const struct option *option)
{
    return option->parse == parse_file_pattern || option->parse == parse_export ||
           (option->parse == parse_text && !option_is_of_component(option));
}

typedef VEC(const struct option *) option_vec;

static void add_once(option_vec *found, const struct option *option)
{
    vec_each (earlier, found)
        if (*earlier == option)
            return;
    if (option)
        vec_push(found, option);
}

/* Options that Berth adds come second, so that no abbreviation that worked becomes ambiguous. */
static void find_by_beginning(enum option_command command, const char *typed, option_vec *found)
{
    for (int added = 0; added <= 1 && !found->count; added++) {
        option_each (option, section)
            if (section->is_added == added && (option->commands & command) &&
                text_starts_with(option->name, typed))
                add_once(found, option);
        for (size_t i = 0; i < ARRAY_LEN(other_names); i++)
            if (text_starts_with(other_names[i].typed, typed))
                add_once(found, option_named(command, other_names[i].name));
    }
}

/* The table has the most used options first, and so the likeliest of equally short ones. */
static void refuse_ambiguous(const char *typed, const option_vec *found, struct error *err)
{
    struct buf names = {0};
    const struct option *likely = found->at[0];
    vec_each (option, found) {
        buf_separate(&names, ", ");
        buf_printf(&names, "--%s", (*option)->name);
        if (strlen((*option)->name) == strlen(typed) + 1 &&
            strlen(likely->name) > strlen(typed) + 1)
            likely = *option;
    }
    error_set(err, ERR_INVALID, "option '--%s' is ambiguous (%s): did you mean --%s?", typed,
              buf_text(&names), likely->name);
    buf_free(&names);
}

static void refuse_unknown(enum option_command command, const char *typed, struct error *err)
{
    struct suggestion suggestion = {.typed = typed};
    option_each (option, section)
        if (option->commands & command)
            suggestion_offer(&suggestion, option->name);

    const struct option *other = option_named(FOR_ALL, typed);
    if (other)
        error_set(err, ERR_INVALID, "it is an option of %s",
                  other->commands & FOR_SBATCH ? "sbatch"
                  : other->commands & FOR_SRUN ? "srun"
                                               : "salloc");
    else if (text_starts_with(typed, "container-") || text_starts_with(typed, "no-container-"))
        error_set(err, ERR_INVALID,
                  "it belongs to the Pyxis plugin, which Berth does not load. Call enroot or "
                  "another container runtime in the job");
    else if (suggestion.best)
        error_set(err, ERR_INVALID, "did you mean --%s?", suggestion.best);
    else
        error_set(err, ERR_INVALID, "see --help");
    error_prefix(err, "unrecognized option '--%s'", typed);
}

const struct option *option_find(enum option_command command, const char *typed, struct error *err)
{
    const struct option *option = option_named(command, typed);
    for (size_t i = 0; !option && i < ARRAY_LEN(other_names); i++)
        if (text_equal(other_names[i].typed, typed))
            option = option_named(command, other_names[i].name);
    if (option)
        return option;

    option_vec found = {0};
    if (*typed)
        find_by_beginning(command, typed, &found);
    if (found.count == 1)
        option = found.at[0];
    else if (found.count)
        refuse_ambiguous(typed, &found, err);
    else
        refuse_unknown(command, typed, err);
    vec_free(&found);
    return option;
}

const struct option *option_find_letter(enum option_command command, char letter, struct error *err)
{
    option_each (option, section)
        if (option->letter == letter && (option->commands & command))
            return option;
    error_set(err, ERR_INVALID, "unrecognized option '-%c': see --help", letter);
    return NULL;
}

static void describe(const struct option *option, struct buf *out)
{
    size_t start = out->length;
    if (option->letter)
        buf_printf(out, "  -%c, --%s", option->letter, option->name);
    else
        buf_printf(out, "      --%s", option->name);
    if (option_needs_value(option))
        buf_printf(out, "=%s", option->argument);
    else if (option->argument)
        buf_printf(out, "[=%s", option->argument + 1);

    if (out->length - start >= HELP_COLUMN) {
        buf_putc(out, '\n');
        start = out->length;
    }
    buf_fill(out, ' ', HELP_COLUMN - (out->length - start));
    buf_printf(out, "%s\n", option->help);
}

void options_help_topic(const char *name, struct buf *out)
{
    buf_printf(out, "--%s takes ", name);
    if (text_equal(name, "hint"))
        buf_puts(out, "multithread, or for one thread of each core: nomultithread, compute_bound "
                      "or memory_bound");
    else
        bind_rule_describe(text_equal(name, "cpu-bind")   ? BIND_CPUS
                           : text_equal(name, "mem-bind") ? BIND_MEMORY
                                                          : BIND_GPUS,
                           out);
    buf_putc(out, '\n');
}

void options_help(enum option_command command, struct buf *out)
{
    buf_puts(out,
             command == FOR_SBATCH
                 ? "usage: sbatch [OPTION...] [: OPTION...] [SCRIPT [ARGUMENT...]]\n\n"
                   "Submits a script, from standard input if none is named. Its #SBATCH lines\n"
                   "give options too. SBATCH_* variables beat those, and flags beat both.\n"
             : command == FOR_SALLOC
                 ? "usage: salloc [OPTION...] [: OPTION...] [COMMAND [ARGUMENT...]]\n\n"
                   "Gets a job, runs the command or your shell on this host, and then releases\n"
                   "the job. Each srun inside starts a step on the job's nodes.\n"
                 : "usage: srun [OPTION...] COMMAND [ARGUMENT...] [: OPTION... COMMAND...]\n\n"
                   "Runs tasks inside the present job, or else in a job of their own.\n");
    const char *title = "";
    option_each (option, section) {
        if (!(option->commands & command))
            continue;
        if (!text_equal(section->title, title))
            buf_printf(out, "\n%s:\n", section->title);
        title = section->title;
        describe(option, out);
    }
}
