#include "cli/view/output.h"

#include <errno.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "cli/cli.h"

enum {
    PIECE_BYTES = 64 * 1024
};

static void write_out(struct buf *out)
{
    fwrite(buf_text(out), 1, out->length, stdout);
    buf_clear(out);
}

void output_when_full(struct buf *out)
{
    if (out->length >= PIECE_BYTES)
        write_out(out);
}

void output_close(struct buf *out)
{
    write_out(out);
    buf_free(out);
}

static bool output_was_lost(void)
{
    return fflush(stdout) != 0 || ferror(stdout);
}

int output_exit_status(int result, const struct error *err)
{
    if (output_was_lost()) {
        if (errno != EPIPE)
            cli_error("cannot write to standard output: %s", strerror(errno));
        clearerr(stdout); /* so that it is said once */
        return 1;
    }
    if (result < 0)
        cli_error("%s", err->message);
    return result != 0;
}

void output_date(void)
{
    char text[sizeof "Fri Jan 02 10:00:00 2026\n"];
    struct tm now;
    if (strftime(text, sizeof text, "%a %b %d %T %Y\n", localtime_r(&(time_t){clock_now()}, &now)))
        fputs(text, stdout);
}

void output_cluster(const char *asked_for, const struct display *display)
{
    if (asked_for && (text_equal(asked_for, "all") || strchr(asked_for, ',')))
        printf("CLUSTER: %s\n", display->cluster);
}

int output_repeat(const char *interval, int (*list)(void *context, struct error *err),
                  void *context, struct error *err)
{
    uint64_t pause = 0;
    if (interval && (!text_to_number(interval, INT32_MAX, &pause) || !pause))
        return fail(err, ERR_INVALID, "--iterate needs a number of seconds, and not '%s'",
                    interval);
    for (;;) {
        int result = list(context, err);
        if (result != 0 || !pause)
            return result;
        putchar('\n');
        if (output_was_lost())
            return 0;
        sleep((unsigned)pause);
    }
}
