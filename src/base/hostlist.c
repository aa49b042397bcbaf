#include "base/hostlist.h"

#include "base/text.h"

enum {
    MOST_DIGITS = 18,      /* always fits in 64 bits */
    MOST_NAME_BYTES = 255, /* as for a DNS name */
};

#define BLANKS " \t\n\v\f\r"

/* ---- Expanding ---- */

/* One range of a bracket. The padding of its first number sets the width of them all. */
struct range {
    uint64_t first, last;
    unsigned width;
};

/* An item of the list is checked, then expanded: only the first step can fail. */
struct item_size {
    uint64_t names;
    size_t longest;
};

static bool scan_digits(const char **cursor, uint64_t *number, unsigned *width)
{
    const char *start = *cursor += strspn(*cursor, BLANKS);
    if (!scan_number(cursor, number) || *cursor - start > MOST_DIGITS)
        return false;
    *width = (unsigned)(*cursor - start);
    *cursor += strspn(*cursor, BLANKS);
    return true;
}

static bool scan_range(const char **cursor, struct range *range, unsigned *last_width)
{
    if (!scan_digits(cursor, &range->first, &range->width))
        return false;
    range->last = range->first;
    *last_width = range->width;
    return !scan_char(cursor, '-') || scan_digits(cursor, &range->last, last_width);
}

static bool ends_item(char c)
{
    return !c || strchr("," BLANKS, c);
}

/* The cursor is after a '[', and is left after its ']'. */
static int measure_bracket(const char **cursor, struct item_size *size, struct error *err)
{
    if (!strchr(*cursor, ']'))
        return fail(err, ERR_INVALID, "a '[' is never closed");

    uint64_t count = 0;
    unsigned widest = 0;
    do {
        struct range range;
        unsigned last_width;
        if (!scan_range(cursor, &range, &last_width) || (**cursor != ',' && **cursor != ']'))
            return fail(err, ERR_INVALID, "brackets hold numbers and ranges, as in n[1-4,7]");
        if (range.first > range.last)
            return fail(err, ERR_INVALID, "the range %ju-%ju runs backwards",
                        (uintmax_t)range.first, (uintmax_t)range.last);
        if (__builtin_add_overflow(count, range.last - range.first + 1, &count))
            count = UINT64_MAX;
        widest = MAX(widest, MAX(range.width, last_width));
    } while (*(*cursor)++ == ',');

    if (__builtin_mul_overflow(size->names, count, &size->names))
        size->names = UINT64_MAX;
    size->longest += widest;
    return 0;
}

static int measure_item(const char **cursor, struct item_size *size, struct error *err)
{
    *size = (struct item_size){.names = 1};
    while (!ends_item(**cursor)) {
        char c = *(*cursor)++;
        if (c == ']')
            return fail(err, ERR_INVALID, "a ']' has no '[' before it");
        if (c != '[')
            size->longest++;
        else if (measure_bracket(cursor, size, err) < 0)
            return -1;
    }
    if (size->longest > MOST_NAME_BYTES)
        return fail(err, ERR_INVALID, "a name is longer than %d bytes", MOST_NAME_BYTES);
    return 0;
}

/* Adds every name that is `stem` followed by an expansion of `rest`, a part of a measured item. */
static void expand_item(struct arena *arena, struct buf *stem, const char *rest, string_vec *names)
{
    while (!ends_item(*rest) && *rest != '[')
        buf_putc(stem, *rest++);
    if (*rest != '[') {
        vec_push(names, arena_strndup(arena, stem->data, stem->length));
        return;
    }

    const char *after = strchr(rest, ']') + 1;
    size_t stem_length = stem->length;
    struct range range;
    unsigned last_width;
    while (++rest < after && scan_range(&rest, &range, &last_width)) {
        for (uint64_t number = range.first; number <= range.last; number++) {
            stem->length = stem_length;
            buf_put_number(stem, number, range.width);
            expand_item(arena, stem, after, names);
        }
    }
}

static bool find_item(const char **cursor)
{
    *cursor += strspn(*cursor, "," BLANKS);
    return **cursor;
}

static int measure_list(const char *text, size_t most, string_vec *items, struct error *err)
{
    const char *lookalike = text_find_lookalike(text);
    if (lookalike)
        return fail(err, ERR_INVALID, "it has %s", lookalike);

    for (size_t room = most; find_item(&text);) {
        struct item_size size;
        vec_push(items, text);
        if (measure_item(&text, &size, err) < 0)
            return -1;
        if (size.names > room)
            return fail(err, ERR_LIMIT,
                        "it has more names than the limit of %zu (MaxHostListNames)", most);
        room -= size.names;
    }
    return 0;
}

int hostlist_expand(struct arena *arena, const char *text, size_t most, string_vec *names,
                    struct error *err)
{
    string_vec items = {0};
    if (measure_list(text, most, &items, err) < 0) {
        vec_free(&items);
        return fail_within(err, "invalid host list %.200s", text);
    }
    struct buf stem = {0};
    vec_each (item, &items) {
        buf_clear(&stem);
        expand_item(arena, &stem, *item, names);
    }
    buf_free(&stem);
    vec_free(&items);
    return 0;
}

/* ---- Compressing and sorting ---- */

/* A name, split before the number that it ends with. */
struct split_name {
    const char *text;
    size_t prefix_length, digits;
    uint64_t number;
};

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static struct split_name name_split(const char *text)
{
    size_t length = strlen(text), prefix_length = length;
    while (prefix_length && is_digit(text[prefix_length - 1]))
        prefix_length--;
    if (length - prefix_length > MOST_DIGITS)
        prefix_length = length;

    struct split_name name = {text, prefix_length, length - prefix_length, 0};
    for (size_t i = prefix_length; i < length; i++)
        name.number = 10 * name.number + (uint64_t)(text[i] - '0');
    return name;
}

static bool share_bracket(const struct split_name *a, const struct split_name *b)
{
    return a->digits && b->digits && a->prefix_length == b->prefix_length &&
           memcmp(a->text, b->text, a->prefix_length) == 0;
}

/* Whether expanding a range would give `next` after `last`: n09 then n10, and n9 then n10. */
static bool follows(const struct split_name *last, const struct split_name *next)
{
    if (next->number != last->number + 1)
        return false;
    const char *digits = last->text + last->prefix_length;
    return next->digits == last->digits + (strspn(digits, "9") == last->digits);
}

static void put_digits(struct buf *out, const struct split_name *name)
{
    buf_add(out, name->text + name->prefix_length, name->digits);
}

/* Writes the names that fold with the first, and returns how many they are. */
static size_t compress_group(struct buf *out, const char *const *names, size_t count)
{
    struct split_name last = name_split(names[0]);
    bool in_range = false;
    size_t used = 1;
    for (; used < count; used++) {
        struct split_name next = name_split(names[used]);
        if (!share_bracket(&last, &next))
            break;
        if (used == 1) {
            buf_add(out, last.text, last.prefix_length);
            buf_putc(out, '[');
            put_digits(out, &last);
        }
        if (follows(&last, &next)) {
            if (!in_range)
                buf_putc(out, '-');
            in_range = true;
        } else {
            if (in_range)
                put_digits(out, &last);
            buf_putc(out, ',');
            put_digits(out, &next);
            in_range = false;
        }
        last = next;
    }
    if (in_range)
        put_digits(out, &last);
    buf_puts(out, used == 1 ? names[0] : "]");
    return used;
}

void hostlist_compress(struct buf *out, const char *const *names, size_t count)
{
    if (count == 1) {
        buf_puts(out, names[0]);
        return;
    }
    for (size_t done = 0; done < count;) {
        if (done)
            buf_putc(out, ',');
        done += compress_group(out, names + done, count - done);
    }
}

static size_t digit_run(const char *at, const char *end)
{
    size_t length = 0;
    while (at + length < end && is_digit(at[length]))
        length++;
    return length;
}

/* As strcmp(), except that a shorter number goes first: r2n before r10n. */
static int prefix_compare(const struct split_name *a, const struct split_name *b)
{
    const char *a_end = a->text + a->prefix_length, *b_end = b->text + b->prefix_length;
    for (const char *x = a->text, *y = b->text; x < a_end && y < b_end; x++, y++) {
        if (is_digit(*x) && is_digit(*y) && digit_run(x, a_end) != digit_run(y, b_end))
            return COMPARE(digit_run(x, a_end), digit_run(y, b_end));
        if (*x != *y)
            return COMPARE((unsigned char)*x, (unsigned char)*y);
    }
    return COMPARE(a->prefix_length, b->prefix_length);
}

int hostname_compare(const char *a, const char *b)
{
    struct split_name x = name_split(a), y = name_split(b);
    int order = prefix_compare(&x, &y);
    if (order)
        return order;
    /* Names of one width stay together, so that they fold: n2, n01, n03. */
    return x.digits != y.digits ? COMPARE(x.digits, y.digits) : COMPARE(x.number, y.number);
}

static int compare_entries(const void *a, const void *b)
{
    return hostname_compare(*(const char *const *)a, *(const char *const *)b);
}

void hostlist_sort(const char **names, size_t count)
{
    if (count > 1)
        qsort(names, count, sizeof *names, compare_entries);
}
