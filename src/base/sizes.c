#include "base/sizes.h"

#include <ctype.h>

#include "base/text.h"

/* An exbibyte. Sums over a cluster of such amounts still fit in 64 bits. */
#define MOST_MIB (UINT64_C(1) << 40)
#define MOST_BITS (UINT64_C(1) << 52)
#define MOST_COUNT (UINT64_C(1) << 52)

/* A decimal number, as `digits / scale`. */
struct decimal {
    unsigned __int128 digits;
    uint64_t scale;
};

static bool scan_decimal(const char **cursor, struct decimal *number)
{
    uint64_t whole;
    if (!scan_number(cursor, &whole))
        return false;
    *number = (struct decimal){whole, 1};
    if (!scan_char(cursor, '.'))
        return true;
    for (; isdigit((unsigned char)**cursor) && number->scale < 1000000; ++*cursor) {
        number->digits = number->digits * 10 + (unsigned)(**cursor - '0');
        number->scale *= 10;
    }
    return number->scale > 1;
}

/* K, KB, Ki or KiB give 10, and so on up to T. Anything else gives 0. */
static unsigned scan_binary_suffix(const char **cursor)
{
    static const char units[] = "KMGT";
    const char *unit = **cursor ? strchr(units, toupper((unsigned char)**cursor)) : NULL;
    if (!unit)
        return 0;
    ++*cursor;
    scan_word_nocase(cursor, "i");
    scan_word_nocase(cursor, "b");
    return 10 * (unsigned)(unit - units + 1);
}

int size_parse_mib(const char *text, uint64_t *mib, struct error *err)
{
    const char *cursor = text;
    struct decimal number;
    scan_char(&cursor, '+');
    bool valid = scan_decimal(&cursor, &number);
    unsigned shift = scan_binary_suffix(&cursor);
    /* A fraction with no unit was hardly meant as MiB. */
    if (!valid || *cursor || (!shift && number.scale > 1))
        return fail(err, ERR_INVALID, "'%s' is not a size: write it like 4000M or 4G", text);

    unsigned __int128 bytes = number.digits << (shift ? shift : 20);
    unsigned __int128 amount = DIV_CEIL(bytes, (unsigned __int128)number.scale << 20);
    if (amount > MOST_MIB)
        return fail(err, ERR_LIMIT, "the size '%s' is too large", text);
    *mib = (uint64_t)amount;
    return 0;
}

void size_format_mib(struct buf *out, uint64_t mib)
{
    const char *unit = "MGTP";
    for (; mib && mib % 1024 == 0 && unit[1]; unit++)
        mib /= 1024;
    buf_put_number(out, mib, 0);
    if (mib)
        buf_putc(out, *unit);
}

int count_parse_milli(const char *text, uint64_t *milli, struct error *err)
{
    const char *cursor = text;
    struct decimal number;
    bool valid = scan_decimal(&cursor, &number);
    unsigned shift = scan_binary_suffix(&cursor);
    if (!valid || *cursor)
        return fail(err, ERR_INVALID, "'%s' is not a count: write it like 2, 4k or 0.25", text);

    unsigned __int128 amount = number.digits << shift;
    if (amount / number.scale > MOST_COUNT)
        return fail(err, ERR_LIMIT, "the count '%s' is too large", text);
    if (amount * MILLI % number.scale)
        return fail(err, ERR_INVALID, "the count '%s' is finer than a thousandth", text);
    *milli = (uint64_t)(amount * MILLI / number.scale);
    return 0;
}

void count_format_milli(struct buf *out, uint64_t milli)
{
    buf_put_number(out, milli / MILLI, 0);
    uint64_t fraction = milli % MILLI;
    if (!fraction)
        return;
    unsigned width = 3;
    for (; fraction % 10 == 0; width--)
        fraction /= 10;
    buf_putc(out, '.');
    buf_put_number(out, fraction, width);
}

static const char rate_units[] = "KMGT";

int rate_parse_bits(const char *text, uint64_t *bits, struct error *err)
{
    const char *cursor = text;
    struct decimal number;
    bool valid = scan_decimal(&cursor, &number);
    const char *unit = *cursor ? strchr(rate_units, toupper((unsigned char)*cursor)) : NULL;
    if (!valid || cursor[unit != NULL])
        return fail(err, ERR_INVALID, "'%s' is not a rate: write bits a second, like 25G", text);

    for (const char *step = rate_units; unit && step <= unit; step++)
        number.digits *= 1000;
    if (number.digits / number.scale > MOST_BITS)
        return fail(err, ERR_LIMIT, "the rate '%s' is too large", text);
    *bits = (uint64_t)DIV_CEIL(number.digits, number.scale);
    return 0;
}

void rate_format_bits(struct buf *out, uint64_t bits)
{
    /* In thousandths of the largest unit that loses nothing. */
    uint64_t milli = bits * MILLI;
    size_t powers = 0;
    for (; milli >= UINT64_C(1000) * MILLI && milli % 1000 == 0 && rate_units[powers]; powers++)
        milli /= 1000;
    count_format_milli(out, milli);
    if (powers)
        buf_putc(out, rate_units[powers - 1]);
}
