#include "base/log.h"

#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

void log_line(const char *level, const char *format, ...)
{
    struct buf message = {0}, line = {0};
    va_list args;
    va_start(args, format);
    buf_vprintf(&message, format, args);
    va_end(args);

    struct timespec now;
    struct tm local;
    char stamp[32];
    clock_gettime(CLOCK_REALTIME, &now);
    strftime(stamp, sizeof stamp, "%Y-%m-%dT%H:%M:%S", localtime_r(&now.tv_sec, &local));

    buf_printf(&line, "%s.%03ld %s: ", stamp, now.tv_nsec / 1000000, level);
    text_put_printable(&line, buf_text(&message));
    buf_putc(&line, '\n');
    write_all(STDERR_FILENO, line.data, line.length); /* there is nowhere to report a failure */
    buf_free(&message);
    buf_free(&line);
}
