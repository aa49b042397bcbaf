#include "base/buf.h"

#include <assert.h>
#include <stdio.h>
#include <string.h>

char *buf_reserve(struct buf *buf, size_t extra)
{
    assert(extra < SIZE_MAX / 2);
    size_t needed = buf->length + extra + 1;
    if (!buf->data || needed > buf->capacity) {
        buf->capacity = MAX(needed, 2 * buf->capacity + 64);
        buf->data = xreallocarray(buf->data, buf->capacity, 1);
    }
    return buf->data + buf->length;
}

void buf_add(struct buf *buf, const void *data, size_t length)
{
    if (length)
        memcpy(buf_reserve(buf, length), data, length);
    buf->length += length;
}

void buf_puts(struct buf *buf, const char *text)
{
    buf_add(buf, text, strlen(text));
}

void buf_putc(struct buf *buf, char c)
{
    *buf_reserve(buf, 1) = c;
    buf->length++;
}

void buf_fill(struct buf *buf, char c, size_t count)
{
    memset(buf_reserve(buf, count), c, count);
    buf->length += count;
}

void buf_put_number(struct buf *buf, uint64_t number, unsigned width)
{
    char digits[20];
    size_t count = 0;
    do {
        digits[sizeof digits - ++count] = (char)('0' + number % 10);
        number /= 10;
    } while (number);
    if (width > count)
        buf_fill(buf, '0', width - count);
    buf_add(buf, digits + sizeof digits - count, count);
}

void buf_vprintf(struct buf *buf, const char *format, va_list args)
{
    va_list again;
    va_copy(again, args);
    char *end = buf_reserve(buf, 0);
    size_t room = buf->capacity - buf->length;
    size_t length = (size_t)vsnprintf(end, room, format, args);
    if (length >= room)
        vsnprintf(buf_reserve(buf, length), length + 1, format, again);
    buf->length += length;
    va_end(again);
}

void buf_printf(struct buf *buf, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    buf_vprintf(buf, format, args);
    va_end(args);
}

void buf_separate(struct buf *buf, const char *separator)
{
    if (buf->length)
        buf_puts(buf, separator);
}

char *buf_text(struct buf *buf)
{
    *buf_reserve(buf, 0) = '\0';
    return buf->data;
}

char *buf_take(struct buf *buf)
{
    char *text = buf_text(buf);
    *buf = (struct buf){0};
    return text;
}

void buf_drop(struct buf *buf, size_t count)
{
    assert(count <= buf->length);
    buf->length -= count;
    if (count && buf->length)
        memmove(buf->data, buf->data + count, buf->length);
}

void buf_clear(struct buf *buf)
{
    buf->length = 0;
}

void buf_free(struct buf *buf)
{
    free(buf->data);
    *buf = (struct buf){0};
}
