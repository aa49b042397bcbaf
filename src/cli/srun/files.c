/* Where the tasks' streams begin and end on srun's side. */
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/descriptors.h"
#include "cli/cli.h"
#include "cli/srun/srun.h"
#include "cli/srun/terminal.h"
#include "model/pattern.h"
#include "model/redirect.h"

static const char *expand(struct srun *srun, const char *pattern, struct error *err)
{
    if (launch_find_job(srun, err) < 0)
        return NULL;
    struct buf path = {0};
    pattern_expand(&path, pattern, srun->spec->process->work_dir,
                   &(struct pattern_context){.job = srun->job, .step = srun->step->key->step});
    return arena_take(&srun->arena, &path);
}

static int open_sink(struct srun *srun, struct sink *sink, const char *pattern, struct error *err)
{
    if (redirect_parse(pattern).kind != REDIRECT_SRUN_FILE)
        return 0;
    if (!(sink->name = expand(srun, pattern, err)))
        return -1;
    bool truncate = open_mode_truncates(srun->spec->process->open_mode, srun->step->key->attempt);
    sink->fd = log_file_open(sink->name, truncate, err);
    return sink->fd;
}

static int open_input(struct srun *srun, struct error *err)
{
    const char *pattern = srun->spec->process->input;
    enum redirect_kind kind = redirect_parse(pattern).kind;
    if (kind != REDIRECT_ALL && kind != REDIRECT_ONE_TASK) {
        srun->input.fd = -1;
        srun->input.is_terminal = false;
    }
    if (kind != REDIRECT_SRUN_FILE)
        return 0;

    const char *path = expand(srun, pattern, err);
    if (!path)
        return -1;
    srun->input.fd = open(path, O_RDONLY | O_CLOEXEC);
    return srun->input.fd < 0 ? fail_errno(err, "cannot open %s", path) : 0;
}

void files_use_own(struct srun *srun)
{
    struct output *output = &srun->output;
    srun->input.fd = STDIN_FILENO;
    srun->input.is_terminal = isatty(STDIN_FILENO);
    output->sinks[0] = (struct sink){.fd = STDOUT_FILENO, .name = "standard output"};
    output->sinks[1] = (struct sink){.fd = STDERR_FILENO, .name = "standard error"};
    output->whole_lines = !srun->spec->unbuffered && srun->task_count > 1;
    if (srun->spec->label)
        output->label_width = (unsigned)snprintf(NULL, 0, "%u", MAX(srun->task_count, 1U) - 1);
}

void files_plan_terminal(struct srun *srun)
{
    if (!(srun->terminal = terminal_describe(&srun->arena))) {
        cli_warning("standard input is not a terminal, so --pty is disregarded");
        return;
    }
    srun->spec->terminal = srun->terminal;
    srun->spec->unbuffered = true;
    Process *process = srun->spec->process;
    if (!*process->input)
        process->input = "0";
    if (!*process->output)
        process->output = "0";
}

int files_open(struct srun *srun, struct error *err)
{
    const Process *process = srun->spec->process;
    struct output *output = &srun->output;
    files_use_own(srun);
    if (open_input(srun, err) < 0 || open_sink(srun, &output->sinks[0], process->output, err) < 0)
        return -1;
    if (!error_follows_output(process))
        return open_sink(srun, &output->sinks[1], process->error, err);
    output->sinks[1].fd = -1;
    return 0;
}
