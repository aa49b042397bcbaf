/* Reading Kubernetes' documents, in which nearly every field may be absent.
 *
 * A path is keys joined by dots: "spec.nodeName". Whatever is returned belongs to the document. */
#pragma once

#include <jansson.h>

#include "base/error.h"

/* NULL if any step of the path is absent or null, or if `document` is. */
json_t *doc_at(const json_t *document, const char *path);
/* "" unless it is a string. */
NEVER_NULL const char *doc_text(const json_t *document, const char *path);
/* "" unless the value itself is a string. */
NEVER_NULL const char *doc_string(const json_t *value);
/* Likewise, of one key, which may have dots in it. */
NEVER_NULL const char *doc_member(const json_t *object, const char *key);
/* Whether it is there, and not an empty string, list or object. */
bool doc_has(const json_t *document, const char *path);
bool doc_text_is(const json_t *document, const char *path, const char *wanted);
bool doc_lists(const json_t *array, const char *wanted);
/* A timestamp as seconds since the epoch, or 0. */
int64_t doc_time(const json_t *document, const char *path);
json_t *doc_new_time(int64_t moment);

/* `item` is each element of an array in turn. NULL has none. */
#define doc_each(item, array)                                                                      \
    for (json_t *item##_all = (array), *(item) = NULL; item##_all; item##_all = NULL)              \
        for (size_t item##_at = 0; ((item) = json_array_get(item##_all, item##_at)); item##_at++)

/* Likewise each key of an object, and its value. */
#define doc_each_member(key, value, object)                                                        \
    for (json_t *value##_all = (object), *(value) = NULL; value##_all; value##_all = NULL)         \
        for (const char *(key) = json_object_iter_key(json_object_iter(value##_all));              \
             (key) && ((value) = json_object_iter_value(json_object_key_to_iter(key)));            \
             (key) = json_object_iter_key(                                                         \
                 json_object_iter_next(value##_all, json_object_key_to_iter(key))))

/* The first document of a YAML or JSON text. Scalars are strings, except for a plain null. */
json_t *doc_from_yaml(const char *text, size_t length, struct error *err);
