/* Making JSON values from texts, amounts and columns, and printing them. */
#pragma once

#include <jansson.h>

#include "view/column.h"

/* Each malformed byte becomes U+FFFD. */
json_t *json_text(const char *text);
json_t *json_texts(const char *const *texts, size_t count);
/* A time or a length of time, which is null for 0 and for FOREVER. */
json_t *json_moment(seconds moment);
/* An array of the words of a comma-separated list. */
json_t *json_words(const char *list);
/* A whole number where it is one. */
json_t *json_milli(uint64_t milli);

struct json_member {
    const char *key;
    json_t *value;
};

/* JSON_MEMBERS({"id", json_integer(7)}, ...) takes over the values. */
#define JSON_MEMBERS(...) json_from_members((const struct json_member[]){__VA_ARGS__, {0}})
json_t *json_from_members(const struct json_member *members);

/* An object with a member for each column. A name such as "time.start" nests. */
json_t *json_from_columns(const struct columns *columns, const struct row *row);
/* Takes over `value`. */
void json_set_path(json_t *object, const char *path, json_t *value);

/* As json_dumps(), but in printable ASCII, so that no control character reaches a terminal. */
char *json_ascii(const json_t *value, size_t flags);
/* A whole document in that way, on standard output. Takes over `value`. */
void json_print(json_t *value);

/* A listing in the shape of Slurm's OpenAPI v0.0.38. Items are written as they come, so a long one
 * takes no more memory than a short one, and nothing before the first, so a command that fails
 * early leaves no half of a document. Set `key`, such as "jobs", and zero the rest. */
struct json_listing {
    const char *key;
    size_t count;
};

/* Takes over `item`. */
void json_listing_add(struct json_listing *listing, json_t *item);
void json_listing_end(struct json_listing *listing);
