/* Trying the site's job_submit.lua, by the program that the controller runs it with. */
#include "admin/admin.h"
#include "base/text.h"
#include "wire/filter_process.h"

void filter_try(const struct settings *settings, struct findings *findings)
{
    if (!*settings->filter_script)
        return;
    FilterQuestion question = FILTER_QUESTION__INIT;
    question.script = settings->filter_script;
    struct filter_process process = {0};
    const char *failure =
        filter_process_ask(&process, &question, settings->filter_timeout, &memory)->failure;
    filter_process_stop(&process);
    if (!*failure)
        return;

    /* Lua says "job_submit.lua:LINE: what". */
    uint64_t line = 0;
    if (scan_word_nocase(&failure, "job_submit.lua:") && scan_number(&failure, &line))
        scan_char(&failure, ':');
    scan_char(&failure, ' ');
    struct buf message = {0};
    text_put_printable(&message, failure);
    buf_puts(&message, "; every submission is refused until this is mended");
    vec_push(&findings->errors, (struct finding){arena_strdup(&memory, settings->filter_script),
                                                 (unsigned)line, arena_take(&memory, &message)});
}
