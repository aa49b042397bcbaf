#include "base/error.h"

#include <errno.h>
#include <stdio.h>

#include "base/buf.h"

/* A sentence too long to keep loses its middle, which is the user's own input quoted back. */
static void keep(struct error *err, struct buf *sentence)
{
    const char *text = buf_text(sentence);
    int half = (int)sizeof err->message / 2 - 4;
    if (sentence->length < sizeof err->message)
        memcpy(err->message, text, sentence->length + 1);
    else
        snprintf(err->message, sizeof err->message, "%.*s...%.*s", half, text, half,
                 text + sentence->length - half);
    buf_free(sentence);
}

void error_set(struct error *err, enum error_code code, const char *format, ...)
{
    struct buf sentence = {0};
    va_list args;
    va_start(args, format);
    buf_vprintf(&sentence, format, args);
    va_end(args);
    err->code = code;
    keep(err, &sentence);
}

void error_set_errno(struct error *err, const char *format, ...)
{
    int cause = errno;
    struct buf sentence = {0};
    va_list args;
    va_start(args, format);
    buf_vprintf(&sentence, format, args);
    va_end(args);
    buf_printf(&sentence, ": %s", strerror(cause));
    err->code = ERR_SYSTEM;
    keep(err, &sentence);
    errno = cause;
}

void error_prefix(struct error *err, const char *format, ...)
{
    struct buf sentence = {0};
    va_list args;
    va_start(args, format);
    buf_vprintf(&sentence, format, args);
    va_end(args);
    buf_printf(&sentence, ": %s", err->message);
    keep(err, &sentence);
}

void warnings_add(struct warnings *warnings, const char *format, ...)
{
    if (!warnings)
        return;
    va_list args;
    va_start(args, format);
    const char *line = arena_vprintf(&warnings->arena, format, args);
    va_end(args);

    vec_each (known, &warnings->lines)
        if (strcmp(*known, line) == 0)
            return;
    vec_push(&warnings->lines, line);
}

void warnings_free(struct warnings *warnings)
{
    arena_free(&warnings->arena);
    vec_free(&warnings->lines);
}
