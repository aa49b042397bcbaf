#include "base/log.h"

#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

void log_line(const char *level, const char *format, ...)
{
    struct timespec now;
    struct tm local;
    char stamp[32];
    clock_gettime(CLOCK_REALTIME, &now);
    strftime(stamp, sizeof stamp, "%Y-%m-%dT%H:%M:%S", localtime_r(&now.tv_sec, &local));

    struct buf line = {0};
    buf_printf(&line, "%s.%03ld %s: ", stamp, now.tv_nsec / 1000000, level);
    va_list args;
    va_start(args, format);
    text_put_message(&line, format, args);
    va_end(args);
    write_all(STDERR_FILENO, line.data, line.length); /* there is nowhere to report a failure */
    buf_free(&line);
}
