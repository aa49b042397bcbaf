/* The numbers and durations of notation.h. */
#include <ctype.h>
#include <math.h>

#include "base/text.h"
#include "base/times.h"
#include "sim/notation.h"

enum {
    MOST_CHARACTERS = 63
};

/* Digits with '.', ',' and ' ' between them, the last standing for any other grouping mark. */
struct numeral {
    char text[MOST_CHARACTERS + 1];
};

static bool scan_grouping_mark(const char **cursor)
{
    static const char *const marks[] = {" ", "'", "_", "\u00a0", "\u2009", "\u202f", "\u2019"};
    for (size_t i = 0; i < ARRAY_LEN(marks); i++) {
        const char *after = *cursor;
        if (scan_word_nocase(&after, marks[i]) && isdigit((unsigned char)*after)) {
            *cursor = after;
            return true;
        }
    }
    return false;
}

/* A digit or a mark of full width, as East Asian keyboards type them. */
static bool scan_wide(const char **cursor, char *narrow)
{
    uint32_t code_point = 0;
    size_t length = **cursor ? text_decode_utf8(*cursor, &code_point) : 0;
    if (!length || code_point < u'\uff0c' || code_point > u'\uff19')
        return false;
    *narrow = (char)(',' + code_point - u'\uff0c');
    if (*narrow == '-' || *narrow == '/')
        return false;
    *cursor += length;
    return true;
}

static bool scan_numeral(const char **cursor, struct numeral *numeral)
{
    size_t length = 0;
    for (; length < MOST_CHARACTERS; length++) {
        if (isdigit((unsigned char)**cursor) || **cursor == '.' || **cursor == ',')
            numeral->text[length] = *(*cursor)++;
        else if (scan_wide(cursor, &numeral->text[length]))
            continue;
        else if (length && **cursor && scan_grouping_mark(cursor))
            numeral->text[length] = ' ';
        else
            break;
    }
    numeral->text[length] = '\0';
    return length < MOST_CHARACTERS && strpbrk(numeral->text, "0123456789");
}

/* Whether it is well formed with that decimal mark: any other stands before groups of three. */
static bool fits_mark(const struct numeral *numeral, char decimal_mark)
{
    const char *at = numeral->text;
    size_t digits = strspn(at, "0123456789");
    bool may_group = digits >= 1 && digits <= 3 && *at != '0';
    for (at += digits; *at && *at != decimal_mark; at += 4)
        if (!may_group || strspn(at + 1, "0123456789") != 3)
            return false;
    return !*at || !at[1 + strspn(at + 1, "0123456789")];
}

/* The set of decimal marks under which it is a number. */
static unsigned possible_marks(const struct numeral *numeral)
{
    return (fits_mark(numeral, '.') ? DECIMAL_POINT : 0U) |
           (fits_mark(numeral, ',') ? DECIMAL_COMMA : 0U);
}

static double numeral_value(const struct numeral *numeral, char decimal_mark)
{
    char plain[MOST_CHARACTERS + 1], *to = plain;
    for (const char *at = numeral->text; *at; at++)
        if (*at == decimal_mark)
            *to++ = '.';
        else if (isdigit((unsigned char)*at))
            *to++ = *at;
    *to = '\0';
    return strtod(plain, NULL);
}

static double scan_sign(const char **cursor)
{
    if (scan_char(cursor, '-') || scan_word_nocase(cursor, "\u2212"))
        return -1;
    scan_char(cursor, '+');
    return 1;
}

static double scan_exponent(const char **cursor)
{
    const char *at = *cursor;
    uint64_t exponent;
    if (!scan_word_nocase(&at, "e"))
        return 1;
    double sign = scan_sign(&at);
    if (!scan_number(&at, &exponent))
        return 1;
    *cursor = at;
    return pow(10, sign * (double)exponent);
}

void notation_learn_number(struct notation *notation, const char *text)
{
    struct numeral numeral;
    scan_sign(&text);
    if (!scan_numeral(&text, &numeral) || *text)
        return;
    unsigned marks = possible_marks(&numeral);
    if (marks != (DECIMAL_POINT | DECIMAL_COMMA))
        notation->decimal |= marks;
}

enum reading notation_number(const struct notation *notation, const char *text, double *value,
                             const char **rest)
{
    struct numeral numeral;
    double sign = scan_sign(&text);
    unsigned marks = scan_numeral(&text, &numeral) ? possible_marks(&numeral) : 0;
    if (!marks)
        return READING_GARBLED;
    double magnitude = scan_exponent(&text);
    *rest = text + strspn(text, " ");
    if (marks == (DECIMAL_POINT | DECIMAL_COMMA) && strpbrk(numeral.text, ".,"))
        marks = notation->decimal;
    else if (marks != DECIMAL_COMMA)
        marks = DECIMAL_POINT;
    if (marks != DECIMAL_POINT && marks != DECIMAL_COMMA)
        return READING_AMBIGUOUS;
    *value = sign * numeral_value(&numeral, marks == DECIMAL_POINT ? '.' : ',') * magnitude;
    return READING_OK;
}

enum reading notation_clock(const char *text, double *value)
{
    const char *at = text;
    uint64_t days = 0;
    if (scan_number(&at, &days) && scan_word_nocase(&at, " day"))
        text = at + strspn(at, "s, ");
    else
        days = 0;

    /* A fraction of a second is left out. */
    char clock[MOST_CHARACTERS + 1];
    size_t length = strchr(text, ':') ? strcspn(text, ".,") : strlen(text);
    if (length > MOST_CHARACTERS)
        return READING_GARBLED;
    *(char *)mempcpy(clock, text, length) = '\0';
    seconds duration = 0;
    struct error ignored;
    if (length && duration_parse(clock, &duration, &ignored) < 0)
        return READING_GARBLED;
    *value = (double)days * DAY + (double)duration;
    return READING_OK;
}
