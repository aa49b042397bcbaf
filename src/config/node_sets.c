/* NodeSet rows. */
#include "base/text.h"
#include "config/keyword.h"

struct draft {
    struct bitset nodes;
    const char *feature;
};

static int check_name(struct reader *reader, const struct pair *name, const struct place *places,
                      struct error *err)
{
    const struct cluster *cluster = reader->cluster;
    if (value_check_name(name->value, err) < 0)
        return -1;
    if (cluster_find_node(cluster, name->value) || text_equal_nocase(name->value, "ALL"))
        return fail(err, ERR_INVALID, "%s stands for nodes already", name->value);
    for (size_t i = 0; i < cluster->node_sets.count; i++)
        if (text_equal(cluster->node_sets.at[i].name, name->value))
            return fail(err, ERR_INVALID, "%s is defined twice, on %s and line %u", name->value,
                        reader_cite(reader, places[i], name->place), name->place.line);
    return 0;
}

static void add_featured(struct reader *reader, struct draft *draft, struct place place)
{
    bool found = false;
    vec_each (node, &reader->cluster->nodes) {
        if (text_is_among(draft->feature, (*node)->features.at, (*node)->features.count)) {
            bitset_add(&draft->nodes, (*node)->index);
            found = true;
        }
    }
    if (!found && !reader->lost_nodes)
        reader_warn(reader, place, "no node has the feature %s", draft->feature);
}

void node_sets_read(struct reader *reader, const row_vec *rows)
{
    static const struct keyword keys[] = {
        {.name = "NodeSet"},
        {"Nodes", conf_nodes, FIELD(struct draft, nodes)},
        {"Feature", conf_text, FIELD(struct draft, feature)},
    };
    static const struct keyword_table table = KEYWORD_TABLE("NodeSet key", keys);
    struct cluster *cluster = reader->cluster;
    struct place *places = ARENA_ARRAY(&reader->arena, struct place, rows->count);
    vec_each (row, rows) {
        const struct pair *name = &row->pairs[0];
        struct error err;
        if (check_name(reader, name, places, &err) < 0) {
            reader_error(reader, name->place, "NodeSet: %s", err.message);
            continue;
        }
        struct draft draft = {0};
        row_apply(reader, &table, row, &draft);
        if (draft.feature)
            add_featured(reader, &draft, name->place);
        places[cluster->node_sets.count] = name->place;
        vec_push(&cluster->node_sets,
                 (struct node_set){arena_strdup(&cluster->arena, name->value), draft.nodes});
    }
}
