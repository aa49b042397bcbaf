#include "model/label.h"

#include <ctype.h>

#include "base/text.h"
#include "model/cluster.h"
#include "model/message.h"

enum {
    MOST_LABEL_BYTES = 255
};

int label_parse(const char *text, struct arena *arena, struct label *label, struct error *err)
{
    const char *colon = strchr(text, ':');
    if (strlen(text) > MOST_LABEL_BYTES)
        return fail(err, ERR_LIMIT, "a label is longer than %d bytes", MOST_LABEL_BYTES);
    if (!colon || colon == text)
        return fail(err, ERR_INVALID, "'%s' is not KEY:VALUE, such as rack:r1", text);
    for (const char *at = text; *at; at++)
        if (at != colon && !isalnum((unsigned char)*at) && !strchr("-_./", *at))
            return fail(err, ERR_INVALID,
                        "in '%s': a key or value has only letters, digits, '-', "
                        "'_', '.' and '/'",
                        text);
    label->key = arena_strndup(arena, text, (size_t)(colon - text));
    label->value = arena_strdup(arena, colon + 1);
    if (text_equal(label->key, LEVEL_HOST) || level_is_within_node(label->key))
        return fail(err, ERR_INVALID, "%s is a level that every node has, and cannot be a label",
                    label->key);
    return 0;
}

const char *label_source_name(label_source source)
{
    static const char *const names[] = {
        [LABEL_RECORD__SOURCE__SLURM_CONF] = "slurm.conf",
        [LABEL_RECORD__SOURCE__OPERATOR] = "operator",
        [LABEL_RECORD__SOURCE__TOPOLOGY_CONF] = "topology.conf",
        [LABEL_RECORD__SOURCE__HWLOC] = "hwloc",
        [LABEL_RECORD__SOURCE__AGENT] = "agent",
        [LABEL_RECORD__SOURCE__KUBERNETES] = "kubernetes",
    };
    return (size_t)source < ARRAY_LEN(names) ? names[source] : "unknown";
}

static bool is_overridden(const struct node *node, const struct label *label)
{
    label_source trusted = node_find_label(node, label->key)->source;
    vec_each (other, &node->labels)
        if (other->source == trusted && text_equal(other->key, label->key) &&
            text_equal(other->value, label->value))
            return false;
    return true;
}

void node_add_label(struct node *node, struct label label)
{
    size_t place = 0;
    while (place < node->labels.count && node->labels.at[place].source >= label.source)
        place++;
    vec_insert(&node->labels, place, label);
    vec_each (rival, &node->labels)
        if (text_equal(rival->key, label.key))
            rival->overridden = is_overridden(node, rival);
}

void node_drop_labels(struct node *node, label_source source)
{
    size_t before = node->labels.count;
    for (size_t i = before; i--;)
        if (node->labels.at[i].source == source)
            vec_remove(&node->labels, i);
    for (size_t i = 0; node->labels.count < before && i < node->labels.count; i++)
        node->labels.at[i].overridden = is_overridden(node, &node->labels.at[i]);
}

const struct label *node_find_label(const struct node *node, const char *key)
{
    vec_each (label, &node->labels)
        if (text_equal(label->key, key))
            return label;
    return NULL;
}

const char *node_label(const struct node *node, const char *key)
{
    const struct label *label = node_find_label(node, key);
    return label ? label->value : NULL;
}

const struct label *node_match_label(const struct node *node, const char *text)
{
    vec_each (label, &node->labels) {
        size_t length = strlen(label->key);
        if (text_starts_with(text, label->key) && text[length] == ':' &&
            text_equal(text + length + 1, label->value))
            return label;
    }
    return NULL;
}

LabelRecord *label_to_record(const struct label *label, struct arena *arena)
{
    LabelRecord *record = MESSAGE_NEW(arena, label_record);
    record->key = label->key;
    record->value = label->value;
    record->source = label->source;
    record->time = label->time;
    record->user = label->user ? label->user : "";
    record->overridden = label->overridden;
    return record;
}
