#include "view/json.h"

#include <stdio.h>

#include "base/sizes.h"
#include "base/text.h"
#include "base/version.h"

json_t *json_text(const char *text)
{
    json_t *string = json_string(text);
    if (string)
        return string;
    struct buf mended = {0};
    while (*text) {
        uint32_t code_point;
        size_t length = text_decode_utf8(text, &code_point);
        if (length)
            buf_add(&mended, text, length);
        else
            buf_puts(&mended, "\xef\xbf\xbd");
        text += MAX(length, 1U);
    }
    string = json_string(buf_text(&mended));
    buf_free(&mended);
    return string;
}

json_t *json_texts(const char *const *texts, size_t count)
{
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(list, json_text(texts[i]));
    return list;
}

json_t *json_moment(seconds moment)
{
    return moment && moment < FOREVER ? json_integer(moment) : json_null();
}

json_t *json_words(const char *list)
{
    struct arena arena = {0};
    string_vec words = {0};
    text_split(&arena, list, ",", &words);
    json_t *array = json_texts(words.at, words.count);
    vec_free(&words);
    arena_free(&arena);
    return array;
}

json_t *json_milli(uint64_t milli)
{
    return milli % MILLI ? json_real((double)milli / MILLI)
                         : json_integer((json_int_t)(milli / MILLI));
}

json_t *json_from_members(const struct json_member *members)
{
    json_t *object = json_object();
    for (; members->key; members++)
        json_object_set_new_nocheck(object, members->key, members->value);
    return object;
}

static json_t *value_of(const struct column *column, const struct row *row, struct buf *scratch)
{
    bool nullable = column->traits & OR_NULL;
    if (!column_is_numeric(column)) {
        const char *text = column_text(column, row, scratch);
        if (!*text && column->absent)
            text = column->absent;
        return !*text && nullable ? json_null() : json_text(text);
    }
    int64_t number = column_number(column, row);
    if (column->style == AS_YES_NO)
        return json_boolean(number);
    if (number == NO_NUMBER || number >= FOREVER)
        return column->traits & OR_ZERO ? json_integer(0) : json_null();
    return !number && nullable ? json_null() : json_integer(number);
}

void json_set_path(json_t *object, const char *path, json_t *value)
{
    for (const char *dot; (dot = strchr(path, '.')); path = dot + 1) {
        json_t *inner = json_object_getn(object, path, (size_t)(dot - path));
        if (!inner) {
            inner = json_object();
            json_object_setn_new(object, path, (size_t)(dot - path), inner);
        }
        object = inner;
    }
    json_object_set_new(object, path, value);
}

json_t *json_from_columns(const struct columns *columns, const struct row *row)
{
    json_t *object = json_object();
    struct buf scratch = {0};
    for (size_t i = 0; i < columns->count; i++)
        json_set_path(object, columns->at[i].name, value_of(&columns->at[i], row, &scratch));
    buf_free(&scratch);
    return object;
}

char *json_ascii(const json_t *value, size_t flags)
{
    char *text = json_dumps(value, flags | JSON_ENSURE_ASCII);
    if (!text || !strchr(text, 0x7f))
        return text;
    struct buf out = {0};
    for (char *rest = text, *piece; (piece = strsep(&rest, "\x7f"));)
        buf_printf(&out, "%s%s", piece, rest ? "\\u007F" : "");
    free(text);
    return buf_take(&out);
}

static void print_indented(json_t *value, const char *margin)
{
    char *text = json_ascii(value, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        fputs(line, stdout);
        if (rest) {
            putchar('\n');
            fputs(margin, stdout);
        }
    }
    free(text);
    json_decref(value);
}

void json_print(json_t *value)
{
    print_indented(value, "");
    putchar('\n');
}

static void begin(const struct json_listing *listing)
{
    char *rest;
    int major = (int)strtol(SLURM_COMPATIBLE_VERSION, &rest, 10);
    int minor = (int)strtol(rest + 1, &rest, 10), micro = (int)strtol(rest + 1, NULL, 10);
    fputs("{\n  \"meta\": ", stdout);
    print_indented(json_pack("{s{ssss} s{s{sisisi} ss}}", "plugin", "type", "openapi/v0.0.38",
                             "name", "Berth " BERTH_VERSION, "Slurm", "version", "major", major,
                             "micro", micro, "minor", minor, "release", SLURM_COMPATIBLE_VERSION),
                   "  ");
    printf(",\n  \"errors\": [],\n  \"%s\": [", listing->key);
}

void json_listing_add(struct json_listing *listing, json_t *item)
{
    if (listing->count++)
        putchar(',');
    else
        begin(listing);
    fputs("\n    ", stdout);
    print_indented(item, "    ");
}

void json_listing_end(struct json_listing *listing)
{
    if (!listing->count)
        begin(listing);
    fputs(listing->count ? "\n  ]\n}\n" : "]\n}\n", stdout);
}
