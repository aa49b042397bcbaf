#include "model/node_weights.h"

#include "base/text.h"

struct reading {
    const struct cluster *cluster;
    uint32_t *weights;   /* NULL when the text is only checked */
    struct bitset named; /* since the last weight */
    struct arena arena;
};

/* Up to the first comma that is outside brackets. */
static size_t item_length(const char *text)
{
    size_t length = 0;
    for (bool bracketed = false; text[length] && (bracketed || text[length] != ','); length++)
        bracketed = text[length] == '[' || (bracketed && text[length] != ']');
    return length;
}

static int add_name(struct reading *reading, const char *name, struct error *err)
{
    if (cluster_select_nodes(reading->cluster, name, &reading->named, err) == 0)
        return 0;
    bool is_feature = false;
    vec_each (node, &reading->cluster->nodes) {
        if (text_is_among(name, (*node)->features.at, (*node)->features.count)) {
            bitset_add(&reading->named, (*node)->index);
            is_feature = true;
        }
    }
    if (is_feature || reading->weights)
        return 0;
    return fail_within(err, "'%s' is not a NodeSet, a feature or a list of nodes", name);
}

static int read_items(struct reading *reading, const char *text, struct error *err)
{
    for (const char *at = text;; at++) {
        char *name = arena_strndup(&reading->arena, at, item_length(at));
        at += strlen(name);
        char *colon = strrchr(name, ':');
        uint64_t weight = 0;
        if (colon)
            *colon = '\0';
        if (!*name || (colon ? !text_to_number(colon + 1, UINT32_MAX, &weight) : !*at))
            return fail(err, ERR_INVALID,
                        "'%s' is not a list of NODES:WEIGHT, such as fast:1,slow:2", text);
        if (add_name(reading, name, err) < 0)
            return -1;
        if (colon && reading->weights) {
            bitset_each (node, &reading->named)
                reading->weights[node] = (uint32_t)weight;
            bitset_clear(&reading->named);
        }
        if (!*at)
            return 0;
    }
}

static int read_text(struct reading reading, const char *text, struct error *err)
{
    int result = *text ? read_items(&reading, text, err) : 0;
    bitset_free(&reading.named);
    arena_free(&reading.arena);
    return result;
}

int node_weights_check(const struct cluster *cluster, const char *text, struct error *err)
{
    return read_text((struct reading){.cluster = cluster}, text, err);
}

void node_weights_apply(const struct cluster *cluster, const char *text, uint32_t *weights)
{
    struct error checked_when_set;
    read_text((struct reading){.cluster = cluster, .weights = weights}, text, &checked_when_set);
}
