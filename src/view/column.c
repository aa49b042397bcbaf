#include "view/column.h"

#include "base/sizes.h"
#include "base/text.h"
#include "view/amounts.h"

const struct column *columns_find(const struct columns *columns, const char *name)
{
    for (size_t i = 0; i < columns->count; i++)
        if (text_equal_nocase(columns->at[i].name, name))
            return &columns->at[i];
    return NULL;
}

const struct column *columns_find_letter(const struct columns *columns, char letter)
{
    for (size_t i = 0; letter && i < columns->count; i++)
        if (columns->at[i].letter == letter)
            return &columns->at[i];
    return NULL;
}

bool column_is_numeric(const struct column *column)
{
    enum source_kind kind = column->source.kind;
    if (kind == SOURCE_FIXED)
        return column->source.is_fixed_number;
    return kind != SOURCE_TEXT_FUNCTION && kind != SOURCE_STRING;
}

static const void *find_member(const struct source *source, const struct row *row)
{
    const char *holder;
    memcpy(&holder, (const char *)row + source->holder, sizeof holder);
    return holder ? holder + source->offset : NULL;
}

int64_t column_number(const struct column *column, const struct row *row)
{
    const struct source *source = &column->source;
    if (source->kind == SOURCE_FIXED)
        return 0;
    if (source->kind == SOURCE_NUMBER_FUNCTION)
        return source->number(row);
    const void *member = find_member(source, row);
    if (!member)
        return NO_NUMBER;
    switch (source->kind) {
    case SOURCE_INT32:
        return *(const int32_t *)member;
    case SOURCE_UINT32:
        return *(const uint32_t *)member;
    default:
        return *(const int64_t *)member;
    }
}

const char *column_text(const struct column *column, const struct row *row, struct buf *scratch)
{
    const struct source *source = &column->source;
    if (source->kind == SOURCE_FIXED)
        return source->fixed;
    if (source->kind == SOURCE_STRING) {
        const char *const *member = find_member(source, row);
        return member ? *member : "";
    }
    buf_clear(scratch);
    source->text(scratch, row);
    return buf_text(scratch);
}

static void put_number(struct buf *out, int64_t number, enum style style,
                       const struct display *display)
{
    switch (style) {
    case AS_MOMENT:
        put_moment(out, number, display);
        break;
    case AS_DURATION:
        duration_format(out, number);
        break;
    case AS_SHORT_DURATION:
        duration_format_short(out, number);
        break;
    case AS_MEMORY:
        put_size(out, (uint64_t)number, UNIT_MIB, display);
        break;
    case AS_RATE:
        rate_format_bits(out, (uint64_t)number);
        break;
    case AS_YES_NO:
        buf_puts(out, number ? "YES" : "NO");
        break;
    default:
        if (number < 0)
            buf_putc(out, '-');
        buf_put_number(out, (uint64_t)llabs(number), 0);
    }
}

bool column_put(struct buf *out, const struct column *column, const struct row *row,
                struct buf *scratch)
{
    bool has_value;
    if (column_is_numeric(column)) {
        int64_t number = column_number(column, row);
        bool zero_is_absent = column->absent && column->source.kind != SOURCE_NUMBER_FUNCTION;
        zero_is_absent |= column->style == AS_MOMENT;
        has_value = number != NO_NUMBER && (number || !zero_is_absent);
        if (has_value)
            put_number(out, number, column->style, row->display);
    } else {
        const char *text = column_text(column, row, scratch);
        has_value = *text;
        text_put_printable(out, text);
    }
    if (!has_value && column->absent)
        buf_puts(out, column->absent);
    return has_value;
}

static bool starts_character(char byte)
{
    return (byte & 0xc0) != 0x80;
}

size_t cell_width(const char *text, size_t length)
{
    size_t characters = 0;
    for (size_t i = 0; i < length; i++)
        characters += starts_character(text[i]);
    return characters;
}

static size_t bytes_of_first(const char *text, size_t characters)
{
    size_t length = 0;
    while (!starts_character(text[length]) || characters--)
        length++;
    return length;
}

void cell_put(struct buf *out, const char *text, size_t length, int width, char cut_mark)
{
    size_t room = (size_t)abs(width), needed = width ? cell_width(text, length) : 0;
    if (needed > room) {
        buf_add(out, text, bytes_of_first(text, room - (cut_mark != 0)));
        if (cut_mark)
            buf_putc(out, cut_mark);
        return;
    }
    size_t blanks = room - needed;
    char *cell = buf_reserve(out, length + blanks);
    memset(width > 0 ? cell : cell + length, ' ', blanks);
    memcpy(width > 0 ? cell + blanks : cell, text, length);
    out->length += length + blanks;
}

void cell_escape_bars(struct buf *cell)
{
    if (!strchr(buf_text(cell), '|'))
        return;
    char *text = buf_take(cell);
    for (const char *at = text; *at; at++)
        buf_add(cell, *at == '|' ? "\\x7c" : at, *at == '|' ? strlen("\\x7c") : 1);
    free(text);
}
