#include "kube/quantity.h"

#include <ctype.h>

#include "base/text.h"

typedef unsigned __int128 wide;

enum {
    MOST_DIGITS = 19,
    MOST_EXPONENT = 1000,
};

static const struct suffix {
    const char *text;
    int tens, twos;
} suffixes[] = {
    {"", 0, 0},    {"n", -9, 0},  {"u", -6, 0},  {"m", -3, 0},  {"k", 3, 0},   {"M", 6, 0},
    {"G", 9, 0},   {"T", 12, 0},  {"P", 15, 0},  {"E", 18, 0},  {"Ki", 0, 10}, {"Mi", 0, 20},
    {"Gi", 0, 30}, {"Ti", 0, 40}, {"Pi", 0, 50}, {"Ei", 0, 60},
};

/* The digits, as `*value` times ten to the `*tens`. Those past the precision round it up. */
static bool scan_decimal(const char **cursor, wide *value, int *tens)
{
    bool has_digits = false, has_point = false, was_cut = false;
    for (int kept = 0; isdigit((unsigned char)**cursor) || (**cursor == '.' && !has_point);
         ++*cursor) {
        if (**cursor == '.') {
            has_point = true;
            continue;
        }
        has_digits = true;
        if (kept < MOST_DIGITS) {
            *value = 10 * *value + (wide)(**cursor - '0');
            kept += *value > 0;
            *tens -= has_point;
        } else {
            was_cut |= **cursor != '0';
            *tens += !has_point;
        }
    }
    *value += was_cut;
    return has_digits;
}

static bool read_suffix(const char *text, struct suffix *suffix)
{
    for (size_t i = 0; i < ARRAY_LEN(suffixes); i++) {
        *suffix = suffixes[i];
        if (text_equal(text, suffix->text))
            return true;
    }
    if (!scan_word_nocase(&text, "e"))
        return false;
    bool is_negative = !scan_char(&text, '+') && scan_char(&text, '-');
    uint64_t exponent;
    if (!text_to_number(text, MOST_EXPONENT, &exponent))
        return false;
    *suffix = (struct suffix){.tens = is_negative ? -(int)exponent : (int)exponent};
    return true;
}

int quantity_parse(const char *text, enum quantity_scale scale, uint64_t *amount, struct error *err)
{
    const char *cursor = text + (*text == '+');
    wide value = 0;
    int tens = (int)scale;
    struct suffix suffix;
    if (!scan_decimal(&cursor, &value, &tens) || !read_suffix(cursor, &suffix))
        return fail(err, ERR_INVALID, "\"%s\" is not a quantity, such as 2, 250m or 1.5Gi", text);
    value <<= suffix.twos;
    for (tens += suffix.tens; tens < 0; tens++)
        value = DIV_CEIL(value, 10);
    for (; tens > 0 && value < MOST_QUANTITY; tens--)
        value *= 10;
    *amount = (uint64_t)MIN(value, MOST_QUANTITY);
    return 0;
}
