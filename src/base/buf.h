/* A growable string, which may also hold binary data. Zeroed is empty. */
#pragma once

#include <stdarg.h>

#include "base/mem.h"

struct buf {
    char *data; /* once allocated, there is always room for a NUL after `length` */
    size_t length, capacity;
};

/* Makes room for `extra` bytes and returns where they go. The caller adds to `length`. */
NEVER_NULL char *buf_reserve(struct buf *buf, size_t extra);

void buf_add(struct buf *buf, const void *data, size_t length);
void buf_puts(struct buf *buf, const char *text);
void buf_putc(struct buf *buf, char c);
void buf_fill(struct buf *buf, char c, size_t count);
/* In decimal, padded with zeros to `width`. Much faster than buf_printf(). */
void buf_put_number(struct buf *buf, uint64_t number, unsigned width);
PRINTF(2, 3) void buf_printf(struct buf *buf, const char *format, ...);
PRINTF(2, 0) void buf_vprintf(struct buf *buf, const char *format, va_list args);
/* Adds `separator` unless the buffer is empty. */
void buf_separate(struct buf *buf, const char *separator);

/* The contents as a string, valid until the next change. */
NEVER_NULL char *buf_text(struct buf *buf);
/* Hands the contents to the caller as a string to free(), and leaves the buffer empty. */
NEVER_NULL char *buf_take(struct buf *buf);
/* Removes the first `count` bytes. */
void buf_drop(struct buf *buf, size_t count);
void buf_clear(struct buf *buf);
void buf_free(struct buf *buf);
