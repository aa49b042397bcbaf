#include "cli/cli.h"

#include <pwd.h>
#include <stdio.h>
#include <termios.h>
#include <unistd.h>

#include "base/text.h"
#include "base/version.h"
#include "model/pods.h"

const char *cli_name = "berth";

bool cli_is_raw_terminal(int fd)
{
    struct termios modes;
    return tcgetattr(fd, &modes) == 0 && !(modes.c_oflag & OPOST);
}

static PRINTF(2, 0) void say(const char *level, const char *format, va_list args)
{
    struct buf line = {0};
    buf_printf(&line, "%s: %s", cli_name, level);
    text_put_message(&line, format, args);
    if (cli_is_raw_terminal(STDERR_FILENO))
        buf_putc(&line, '\r');
    fflush(stdout);
    fputs(buf_text(&line), stderr);
    buf_free(&line);
}

void cli_error(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    say("error: ", format, args);
    va_end(args);
}

void cli_warning(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    say("warning: ", format, args);
    va_end(args);
}

void cli_notice(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    say("", format, args);
    va_end(args);
}

void cli_show_warnings(const Reply *reply)
{
    for (size_t i = 0; i < reply->n_warnings; i++)
        cli_warning("%s", reply->warnings[i]);
}

void cli_show_notices(const Reply *reply)
{
    for (size_t i = 0; i < reply->n_notices; i++)
        cli_notice("%s", reply->notices[i]);
}

const char *cli_version(void)
{
    return strncmp(cli_name, "berth", strlen("berth")) ? SLURM_VERSION_LINE : BERTH_VERSION_LINE;
}

void cli_print_version(void)
{
    puts(cli_version());
}

int cli_parse_user(const char *text, uint32_t *uid, struct error *err)
{
    if (text_starts_with(text, POD_USER_PREFIX))
        return fail(err, ERR_NOT_FOUND,
                    "Invalid user: %s. Choose pods by their namespace's account, with --account",
                    text);
    const struct passwd *entry = getpwnam(text);
    uint64_t number = entry ? entry->pw_uid : 0;
    if (!entry && !text_to_number(text, UINT32_MAX, &number))
        return fail(err, ERR_NOT_FOUND, "Invalid user: %s", text);
    *uid = (uint32_t)number;
    return 0;
}
