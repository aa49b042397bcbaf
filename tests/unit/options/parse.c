#include "parse.h"

#include <ctype.h>

#include "base/sizes.h"

struct options parsed;

static struct arena arena;
static struct error err;
static string_vec variables, arguments;

static void prepare(const char *command, const char *line)
{
    options_free(&parsed);
    arena_reset(&arena);
    arguments.count = variables.count = 0;
    vec_push(&arguments, command);
    text_split(&arena, line, " ", &arguments);
    while (arguments.count > 1 && isupper((unsigned char)*arguments.at[1])) {
        vec_push(&variables, arguments.at[1]);
        vec_remove(&arguments, 1);
    }
    vec_push(&variables, NULL);
    parsed = (struct options){.arena = &arena, .environment = (char **)variables.at, .now = NOW};
}

static int parse_sbatch(const char *line, const char *first_line, const char *rest)
{
    prepare("sbatch", line);
    const char *script = arena_printf(&arena, "%s%s", first_line, rest);
    if (options_parse_sbatch(&parsed, (int)arguments.count, (char **)arguments.at, &err) < 0)
        return -1;
    return options_read_script(&parsed, script, strlen(script), &err);
}

static int parse_srun(const char *line)
{
    prepare("srun", line);
    return options_parse_srun(&parsed, (int)arguments.count, (char **)arguments.at, &err);
}

JobSpec *sbatch(const char *line, const char *directives)
{
    if (parse_sbatch(line, "#!/bin/sh\n", directives) < 0)
        fail_msg("%s", err.message);
    return parsed.job;
}

StepSpec *srun(const char *line)
{
    if (parse_srun(line) < 0)
        fail_msg("%s", err.message);
    return parsed.steps.at[0];
}

const char *sbatch_refusal(const char *line, const char *script)
{
    if (parse_sbatch(line, "", script) == 0)
        fail_msg("accepted: sbatch %s, with %s", line, script);
    return err.message;
}

const char *srun_refusal(const char *line)
{
    if (parse_srun(line) == 0)
        fail_msg("accepted: srun %s", line);
    return err.message;
}

static const char *keep(struct buf *text)
{
    const char *kept = arena_strdup(&arena, buf_text(text));
    buf_free(text);
    return kept;
}

const char *warnings(void)
{
    struct buf text = {0};
    text_join(&text, parsed.warnings.lines.at, parsed.warnings.lines.count, "\n");
    return keep(&text);
}

const char *devices(const Part *part)
{
    static const char *const pers[] = {"node", "job", "task", "socket"};
    struct buf text = {0};
    for (size_t i = 0; i < part->n_devices; i++) {
        const DeviceAsk *ask = part->devices[i];
        buf_separate(&text, " ");
        buf_printf(&text, "%s:%s%s", ask->kind, ask->type, *ask->type ? ":" : "");
        count_format_milli(&text, ask->milli);
        buf_printf(&text, "/%s", pers[ask->per]);
    }
    return keep(&text);
}

const char *exported(const Process *process)
{
    struct buf text = {0};
    if (options_export(&parsed, process, &text, &err) < 0)
        fail_msg("%s", err.message);
    for (size_t i = 0; i + 1 < text.length; i++)
        text.data[i] = text.data[i] ? text.data[i] : ' ';
    return keep(&text);
}
