#include "kube/document.h"

#include <time.h>

#include "base/text.h"

json_t *doc_at(const json_t *document, const char *path)
{
    for (;;) {
        size_t length = strcspn(path, ".");
        json_t *found = json_object_getn(document, path, length);
        if (!path[length])
            return json_is_null(found) ? NULL : found;
        document = found;
        path += length + 1;
    }
}

const char *doc_string(const json_t *value)
{
    const char *text = json_string_value(value);
    return text ? text : "";
}

const char *doc_text(const json_t *document, const char *path)
{
    return doc_string(doc_at(document, path));
}

const char *doc_member(const json_t *object, const char *key)
{
    return doc_string(json_object_get(object, key));
}

bool doc_has(const json_t *document, const char *path)
{
    const json_t *value = doc_at(document, path);
    return json_string_length(value) || json_array_size(value) || json_object_size(value) ||
           json_is_number(value) || json_is_boolean(value);
}

bool doc_text_is(const json_t *document, const char *path, const char *wanted)
{
    return text_equal(doc_text(document, path), wanted);
}

bool doc_lists(const json_t *array, const char *wanted)
{
    for (size_t i = 0; i < json_array_size(array); i++)
        if (text_equal(doc_string(json_array_get(array, i)), wanted))
            return true;
    return false;
}

int64_t doc_time(const json_t *document, const char *path)
{
    struct tm parts = {0};
    const char *rest = strptime(doc_text(document, path), "%Y-%m-%dT%H:%M:%S", &parts);
    if (!rest || !strptime(rest + strspn(rest, ".0123456789"), "%z", &parts))
        return 0;
    long offset = parts.tm_gmtoff;
    return timegm(&parts) - offset;
}

json_t *doc_new_time(int64_t moment)
{
    char text[sizeof "2000-01-01T00:00:00Z"] = "";
    struct tm parts;
    if (gmtime_r(&(time_t){moment}, &parts))
        strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%SZ", &parts);
    return json_string(text);
}
