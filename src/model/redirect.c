#include "model/redirect.h"

#include "base/text.h"

static bool differs_by_task_or_node(const char *pattern)
{
    if (strchr(pattern, '\\')) /* which turns patterns off */
        return false;
    for (const char *at = pattern; (at = strchr(at, '%')); at++) {
        at += 1 + strspn(at + 1, "0123456789");
        if (!*at)
            break;
        if (strchr("tnN", *at))
            return true;
    }
    return false;
}

struct redirect redirect_parse(const char *text)
{
    uint64_t rank;
    if (!*text || text_equal_nocase(text, "all"))
        return (struct redirect){.kind = REDIRECT_ALL};
    if (text_equal_nocase(text, "none") || text_equal(text, "/dev/null"))
        return (struct redirect){.kind = REDIRECT_NONE};
    if (text_to_number(text, UINT32_MAX, &rank))
        return (struct redirect){.kind = REDIRECT_ONE_TASK, .rank = (uint32_t)rank};
    return (struct redirect){.kind = differs_by_task_or_node(text) ? REDIRECT_NODE_FILE
                                                                   : REDIRECT_SRUN_FILE};
}

bool redirect_reaches_srun(struct redirect redirect, uint32_t rank)
{
    return redirect.kind == REDIRECT_ALL || redirect.kind == REDIRECT_SRUN_FILE ||
           (redirect.kind == REDIRECT_ONE_TASK && redirect.rank == rank);
}

bool error_follows_output(const Process *process)
{
    return *process->output && (!*process->error || text_equal(process->error, process->output));
}

bool open_mode_truncates(Process__OpenMode mode, uint32_t attempt)
{
    return mode == PROCESS__OPEN_MODE__TRUNCATE ||
           (mode == PROCESS__OPEN_MODE__DEFAULT && !attempt);
}
