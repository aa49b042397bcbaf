/* YAML as jansson's values, so that a kubeconfig is read like any other document. */
#include <yaml.h>

#include "base/text.h"
#include "kube/document.h"

enum {
    MOST_DEPTH = 64,       /* an alias may name its own parent */
    MOST_VALUES = 1000000, /* and aliases of aliases multiply */
};

struct conversion {
    yaml_document_t document;
    size_t values;
    struct error *err;
};

static json_t *convert(struct conversion *conversion, int index, int depth);

static json_t *convert_scalar(const yaml_node_t *node)
{
    static const char *const nulls[] = {"", "~", "null", "Null", "NULL"};
    const char *text = (const char *)node->data.scalar.value;
    if (node->data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
        text_is_among(text, nulls, ARRAY_LEN(nulls)))
        return json_null();
    return json_string_nocheck(text);
}

static int fill_array(struct conversion *conversion, const yaml_node_t *node, int depth,
                      json_t *array)
{
    for (const int *item = node->data.sequence.items.start; item < node->data.sequence.items.top;
         item++)
        if (json_array_append_new(array, convert(conversion, *item, depth)) < 0)
            return -1;
    return 0;
}

static int fill_object(struct conversion *conversion, const yaml_node_t *node, int depth,
                       json_t *object)
{
    for (const yaml_node_pair_t *pair = node->data.mapping.pairs.start;
         pair < node->data.mapping.pairs.top; pair++) {
        const yaml_node_t *key = yaml_document_get_node(&conversion->document, pair->key);
        if (key->type != YAML_SCALAR_NODE)
            return fail(conversion->err, ERR_INVALID, "line %zu: a key must be text",
                        key->start_mark.line + 1);
        const char *name = (const char *)key->data.scalar.value;
        json_t *value = convert(conversion, pair->value, depth);
        if (!value)
            return -1;
        if (!text_equal(name, "<<"))
            json_object_set(object, name, value);
        else if (json_object_update_missing(object, value) < 0)
            doc_each (merged, value)
                json_object_update_missing(object, merged);
        json_decref(value);
    }
    return 0;
}

static json_t *convert(struct conversion *conversion, int index, int depth)
{
    const yaml_node_t *node = yaml_document_get_node(&conversion->document, index);
    if (!node)
        return json_null();
    if (depth > MOST_DEPTH || ++conversion->values > MOST_VALUES) {
        error_set(conversion->err, ERR_LIMIT, "line %zu: it is nested too deeply",
                  node->start_mark.line + 1);
        return NULL;
    }
    if (node->type == YAML_SCALAR_NODE)
        return convert_scalar(node);
    bool is_array = node->type == YAML_SEQUENCE_NODE;
    json_t *value = is_array ? json_array() : json_object();
    if ((is_array ? fill_array : fill_object)(conversion, node, depth + 1, value) == 0)
        return value;
    json_decref(value);
    return NULL;
}

json_t *doc_from_yaml(const char *text, size_t length, struct error *err)
{
    struct conversion conversion = {.err = err};
    yaml_parser_t parser;
    if (!yaml_parser_initialize(&parser))
        abort();
    yaml_parser_set_input_string(&parser, (const unsigned char *)text, length);
    json_t *value = NULL;
    if (yaml_parser_load(&parser, &conversion.document)) {
        value = convert(&conversion, 1, 0);
        yaml_document_delete(&conversion.document);
    } else if (parser.error == YAML_READER_ERROR) {
        error_set(err, ERR_INVALID, "byte %zu: %s: save it as UTF-8", parser.problem_offset + 1,
                  parser.problem);
    } else {
        error_set(err, ERR_INVALID, "line %zu: %s", parser.problem_mark.line + 1, parser.problem);
    }
    yaml_parser_delete(&parser);
    return value;
}
