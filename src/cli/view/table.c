#include "cli/view/table.h"

#include "base/hostlist.h"
#include "base/text.h"
#include "cli/view/output.h"

/* A key that is text stands as the number of its word, until all words are known and ranked. */
struct sort_word {
    const char *text;
    int64_t number;
};

struct sort_words {
    struct map by_text;
    VEC(struct sort_word *) all;
};

static size_t stride(const struct table *table)
{
    return table->format->keys.count + 1;
}

/* The first name of n[3-5,8],m1 is n3. */
static const char *first_host(const char *hosts, struct buf *scratch)
{
    char *copy = xstrdup(hosts);
    size_t prefix = strcspn(copy, "[,");
    buf_clear(scratch);
    buf_add(scratch, copy, prefix);
    if (copy[prefix] == '[')
        buf_add(scratch, copy + prefix + 1, strspn(copy + prefix + 1, "0123456789"));
    free(copy);
    return buf_text(scratch);
}

static int64_t number_word(struct table *table, struct sort_words *words, const char *text)
{
    struct sort_word *word = map_get_text(&words->by_text, text);
    if (!word) {
        word = ARENA_NEW(&table->arena, struct sort_word);
        *word = (struct sort_word){arena_strdup(&table->arena, text), (int64_t)words->all.count};
        map_put_text(&words->by_text, word->text, word);
        vec_push(&words->all, word);
    }
    return word->number;
}

static int64_t key_of(struct table *table, size_t index, const struct row *row)
{
    const struct column *column = table->format->keys.at[index].column;
    if (column->rank)
        return column->rank(row);
    if (column_is_numeric(column)) {
        int64_t number = column_number(column, row);
        bool is_unknown_time = column->style == AS_MOMENT && (!number || number == NO_NUMBER);
        return is_unknown_time ? INT64_MAX : number;
    }
    const char *text = column_text(column, row, &table->scratch);
    if (column->style == AS_HOSTS)
        text = first_host(text, &table->scratch);
    return number_word(table, &table->words[index], text);
}

void table_add(struct table *table, const struct row *row)
{
    const struct format *format = table->format;
    if (!table->words)
        table->words = ARENA_ARRAY(&table->arena, struct sort_words, format->keys.count);
    for (size_t i = 0; i < format->keys.count; i++)
        vec_push(&table->numbers, key_of(table, i, row));
    vec_push(&table->numbers, (int64_t)table->cells.length);
    vec_each (field, &format->fields) {
        if (field->column)
            column_put(&table->cells, field->column, row, &table->scratch);
        buf_putc(&table->cells, '\0');
    }
}

static int compare_words(const void *a, const void *b, void *column)
{
    const char *left = (*(struct sort_word *const *)a)->text;
    const char *right = (*(struct sort_word *const *)b)->text;
    bool are_hosts = ((const struct column *)column)->style == AS_HOSTS;
    return are_hosts ? hostname_compare(left, right) : strcmp(left, right);
}

/* Leaves the key as numbers whose ascending order is the one that was asked for. */
static void settle_key(struct table *table, size_t index)
{
    const struct sort_key *key = &table->format->keys.at[index];
    struct sort_words *words = &table->words[index];
    int64_t *ranks = NULL;
    if (words->all.count) {
        qsort_r(words->all.at, words->all.count, sizeof *words->all.at, compare_words,
                (void *)key->column);
        ranks = ARENA_ARRAY(&table->arena, int64_t, words->all.count);
        for (size_t i = 0; i < words->all.count; i++)
            ranks[words->all.at[i]->number] = (int64_t)i;
    }
    for (size_t i = index; i < table->numbers.count; i += stride(table)) {
        int64_t number = ranks ? ranks[table->numbers.at[i]] : table->numbers.at[i];
        table->numbers.at[i] = key->descending ? ~number : number;
    }
}

/* The last number of a row grows with each arrival, and so breaks ties. */
static int compare_rows(const void *a, const void *b, void *length)
{
    const int64_t *left = a, *right = b;
    for (size_t i = 0; i < *(size_t *)length; i++)
        if (left[i] != right[i])
            return COMPARE(left[i], right[i]);
    return 0;
}

static void sort_rows(struct table *table)
{
    size_t length = stride(table), count = table->numbers.count / length, ordered = 1;
    int64_t *rows = table->numbers.at;
    if (!count)
        return;
    for (size_t i = 0; i < table->format->keys.count; i++)
        settle_key(table, i);
    while (ordered < count &&
           compare_rows(rows + (ordered - 1) * length, rows + ordered * length, &length) <= 0)
        ordered++;
    if (ordered < count)
        qsort_r(rows, count, length * sizeof *rows, compare_rows, &length);
}

static int *choose_widths(struct table *table)
{
    const struct field *fields = table->format->fields.at;
    size_t count = table->format->fields.count;
    int *widths = ARENA_ARRAY(&table->arena, int, count);
    bool any_widens = false;
    for (size_t i = 0; i < count; i++) {
        widths[i] = fields[i].column ? fields[i].width : 0;
        any_widens |= fields[i].widens;
    }
    for (size_t at = 0, i = 0; any_widens && at < table->cells.length; i = (i + 1) % count) {
        size_t length = strlen(table->cells.data + at);
        int needed = (int)cell_width(table->cells.data + at, length);
        if (fields[i].widens && needed > abs(widths[i]))
            widths[i] = widths[i] > 0 ? needed : -needed;
        at += length + 1;
    }
    return widths;
}

static void put_heading(struct buf *out, const struct format *format, const int *widths)
{
    vec_each (field, &format->fields) {
        const char *heading = field->column ? field->column->heading : "";
        cell_put(out, heading, strlen(heading), *widths++, 0);
        buf_puts(out, field->suffix);
    }
    buf_putc(out, '\n');
}

static void put_row(struct buf *out, const struct format *format, const int *widths,
                    const char *cell)
{
    vec_each (field, &format->fields) {
        size_t length = strlen(cell);
        bool starred = length && cell[length - 1] == '*' && field->column->traits & KEEPS_STAR;
        cell_put(out, cell, length, *widths++, starred ? '*' : 0);
        buf_puts(out, field->suffix);
        cell += length + 1;
    }
    buf_putc(out, '\n');
}

void table_print(struct table *table, bool with_heading)
{
    const int *widths = choose_widths(table);
    const char *cells = buf_text(&table->cells);
    struct buf out = {0};
    if (with_heading)
        put_heading(&out, table->format, widths);
    sort_rows(table);
    for (size_t i = stride(table) - 1; i < table->numbers.count; i += stride(table)) {
        put_row(&out, table->format, widths, cells + table->numbers.at[i]);
        output_when_full(&out);
    }
    output_close(&out);
}

void table_free(struct table *table)
{
    for (size_t i = 0; table->words && i < table->format->keys.count; i++) {
        map_free(&table->words[i].by_text);
        vec_free(&table->words[i].all);
    }
    buf_free(&table->cells);
    buf_free(&table->scratch);
    vec_free(&table->numbers);
    arena_free(&table->arena);
}
