/* The command lines of sbatch, srun and salloc, and the messages that their drafts become. */
#include "options/options.h"

#include "base/bitset.h"
#include "base/text.h"
#include "options/parser.h"
#include "options/values.h"

#define SEPARATOR ":"
#define HELP_TOPICS "cpu-bind,mem-bind,gpu-bind,hint"

static struct parser *parser_new(struct options *options, enum option_command command)
{
    struct parser *parser = options->parser = ARENA_NEW(options->arena, struct parser);
    *parser =
        (struct parser){.options = options, .command = command, .exit_status = EXIT_BAD_OPTION};
    return parser;
}

static int refuse_job(struct parser *parser, const char *why, struct error *err)
{
    parser->exit_status = EXIT_BAD_JOB;
    return fail(err, ERR_INVALID, "%s", why);
}

/* Components end at a colon. A script's arguments may have colons of their own. */
static int read_components(struct parser *parser, const string_vec *words, struct error *err)
{
    size_t next = 1;
    for (uint32_t component = 0;; component++, next++) {
        struct origin origin = {FROM_COMMAND_LINE, component, NULL};
        if (parser_reach_component(parser, component, err) < 0 ||
            parser_read_words(parser, words, &next, origin, err) < 0)
            return -1;
        size_t first = next;
        while (next < words->count && (!text_equal(words->at[next], SEPARATOR) ||
                                       (parser->command != FOR_SRUN && next > first)))
            next++;
        parser->components.at[component] = (struct command_words){words->at + first, next - first};
        if (next >= words->count)
            return 0;
    }
}

/* Returns 1 if all that is asked for is help or the version. */
static int read_command_line(struct parser *parser, int argc, char **argv, struct error *err)
{
    struct options *options = parser->options;
    string_vec words = {.at = (const char **)argv, .count = (size_t)argc};
    if (read_components(parser, &words, err) < 0)
        return -1;
    vec_each (setting, &parser->settings)
        if (text_list_has(HELP_TOPICS, setting->option->name) && text_equal(setting->value, "help"))
            options->flags.help_topic = setting->option->name;
    options->flags.help = options->flags.help_topic || parser_has(parser, "help");
    options->flags.version = parser_has(parser, "version");
    if (options->flags.help || options->flags.version)
        return 1;

    struct buf line = {0};
    text_join(&line, words.at, words.count, " ");
    parser->line = arena_take(options->arena, &line);
    parser->line_warnings = options->warnings.lines.count;
    parser_read_variables(parser);
    return 0;
}

static struct draft *make_drafts(struct parser *parser, struct error *err)
{
    struct options *options = parser->options;
    struct draft *drafts = ARENA_ARRAY(options->arena, struct draft, parser->components.count);
    struct draft *first = drafts;
    options->in_force.count = 0;
    for (uint32_t i = 0; i < parser->components.count; i++) {
        if (parser_make_draft(parser, i, &drafts[i], err) < 0)
            return NULL;
        if (draft_add_context(&drafts[i], parser, err) < 0) {
            parser->exit_status = EXIT_BAD_JOB;
            return NULL;
        }
        MESSAGE_APPEND(options->arena, &first->job, parts, &drafts[i].own.part);
        for (size_t k = 0; k < drafts[i].job.n_unsupported; k++)
            draft_note_unsupported(first, drafts[i].job.unsupported[k]);
    }
    first->job.process = &first->run.process;
    options->job = &first->job;
    options->flags = first->flags;
    return drafts;
}

static void set_command(Process *process, struct command_words command)
{
    if (!command.count)
        return;
    process->command = command.at[0];
    process->arguments = command.at + 1;
    process->n_arguments = command.count - 1;
}

static int make_batch_job(struct parser *parser, struct error *err)
{
    struct draft *draft = make_drafts(parser, err);
    if (!draft)
        return -1;
    Process *process = draft->job.process;
    vec_each (command, &parser->components)
        set_command(process, *command);
    if (draft->flags.wrap && *process->command)
        return refuse_job(parser,
                          "Script arguments not permitted with --wrap option: give a script, or a "
                          "whole command in quotes",
                          err);
    process->login_environment |= draft->run.exports_little;
    if (!*draft->job.name)
        draft->job.name = *process->command   ? basename(process->command)
                          : draft->flags.wrap ? "wrap"
                                              : "sbatch";
    return 0;
}

int options_parse_sbatch(struct options *options, int argc, char **argv, struct error *err)
{
    struct parser *parser = parser_new(options, FOR_SBATCH);
    int result = read_command_line(parser, argc, argv, err);
    if (result != 0)
        return MIN(result, 0);
    return make_batch_job(parser, err);
}

int options_read_script(struct options *options, const char *script, size_t length,
                        struct error *err)
{
    const char *path = options->job->process->command;
    const char *name = *path ? path : options->flags.wrap ? "--wrap" : "stdin";
    /* What was said of the flags alone may not be true of the whole. */
    options->warnings.lines.count = options->parser->line_warnings;
    if (parser_read_script(options->parser, name, script, length, err) < 0)
        return -1;
    return make_batch_job(options->parser, err);
}

int options_parse_salloc(struct options *options, int argc, char **argv, struct error *err)
{
    struct parser *parser = parser_new(options, FOR_SALLOC);
    int result = read_command_line(parser, argc, argv, err);
    if (result != 0)
        return MIN(result, 0);
    if (!make_drafts(parser, err))
        return -1;

    JobSpec *job = options->job;
    bool no_shell = options->flags.no_shell;
    set_command(job->process, vec_last(&parser->components));
    if (no_shell && *job->process->command)
        warnings_add(&options->warnings, "with --no-shell, %s is not run", job->process->command);
    job->form = no_shell ? JOB_SPEC__FORM__UNATTENDED : JOB_SPEC__FORM__ALLOCATION;
    if (!*job->name)
        job->name = no_shell ? "no-shell" : "interactive";
    return 0;
}

static int add_steps(struct options *options, struct draft *draft, uint32_t component,
                     struct error *err)
{
    StepSpec *step = &draft->run.step;
    step->part = draft->own.step_part ? draft->own.step_part : &draft->own.part;
    step->process = &draft->run.process;
    step->name = *draft->job.name ? draft->job.name : basename(step->process->command);
    step->time_limit = draft->flags.job_id ? draft->job.time_limit : 0;
    step->immediate = draft->flags.immediate == 1;

    struct bitset groups = {0};
    int result = 0;
    if (!draft->own.het_groups)
        bitset_add(&groups, component);
    else if (!bitset_parse(&groups, draft->own.het_groups, MOST_COMPONENTS) ||
             !bitset_count(&groups))
        result = fail(err, ERR_INVALID,
                      "Invalid --het-group specification: '%s' is not a list such as 0 or 1,3-5",
                      draft->own.het_groups);
    bitset_each (group, &groups) {
        step->job_part = (uint32_t)group;
        vec_push(&options->steps, arena_memdup(options->arena, step, sizeof *step));
    }
    bitset_free(&groups);
    return result;
}

int options_parse_srun(struct options *options, int argc, char **argv, struct error *err)
{
    struct parser *parser = parser_new(options, FOR_SRUN);
    int result = read_command_line(parser, argc, argv, err);
    if (result != 0)
        return MIN(result, 0);
    struct draft *drafts = make_drafts(parser, err);
    if (!drafts)
        return -1;

    const struct command_flags *flags = &options->flags;
    bool runs_nothing = flags->test_only || (flags->mpi && text_equal(flags->mpi, "list"));
    if (!vec_last(&parser->components).count && !runs_nothing)
        return refuse_job(parser, "No command given to execute: see --help", err);
    /* A component with no command runs that of the next. */
    for (size_t i = parser->components.count - 1; i-- > 0;)
        if (!parser->components.at[i].count)
            parser->components.at[i] = parser->components.at[i + 1];
    for (uint32_t i = 0; i < parser->components.count; i++) {
        set_command(&drafts[i].run.process, parser->components.at[i]);
        if (add_steps(options, &drafts[i], i, err) < 0)
            return -1;
    }
    options->job->form = JOB_SPEC__FORM__ONE_STEP;
    options->job->name = options->steps.at[0]->name;
    return 0;
}

int options_chosen_status(char *const *environment, const char *variable, int usual)
{
    const char *chosen = environment_get(environment, variable);
    uint64_t status;
    return chosen && text_to_number(chosen, 255, &status) && status ? (int)status : usual;
}

int options_exit_status(const struct options *options)
{
    return options_chosen_status(options->environment, "SLURM_EXIT_ERROR",
                                 options->parser->exit_status);
}

void options_free(struct options *options)
{
    if (options->parser) {
        vec_free(&options->parser->settings);
        vec_free(&options->parser->components);
    }
    vec_free(&options->steps);
    vec_free(&options->in_force);
    warnings_free(&options->warnings);
}
