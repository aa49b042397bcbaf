/* topology.conf: switches and blocks. */
#include "base/hostlist.h"
#include "base/text.h"
#include "config/keyword.h"

enum {
    MOST_LEVELS = 64,
};

/* A SwitchName or BlockName row. */
struct group {
    const char *name;
    struct place place;
    struct pair node_list, child_list;
    struct bitset nodes;
    uint32_t height, link_speed;
    enum {
        UNSEEN,
        OPEN,
        DONE
    } visit;
};

/* The switches, or the blocks. */
struct groups {
    const char *what;
    VEC(struct group *) all;
    struct map by_name;
};

#define IN(member) FIELD(struct group, member)

static const struct keyword keys[] = {
    {.name = "SwitchName"},
    {.name = "BlockName"},
    {.name = "BlockSizes"},
    {"Nodes", conf_pair, IN(node_list)},
    {"Switches", conf_pair, IN(child_list)},
    {"LinkSpeed", conf_count, IN(link_speed)},
};

static const struct keyword_table table = KEYWORD_TABLE("topology.conf key", keys);

static string_vec names_of(struct reader *reader, const struct pair *list)
{
    string_vec names = {0};
    struct error err;
    if (list->value &&
        hostlist_expand(&reader->arena, list->value,
                        reader->cluster->settings.limits.hostlist_names, &names, &err) < 0)
        reader_error(reader, list->place, "%s", err.message);
    return names;
}

static void group_find_nodes(struct reader *reader, struct group *group)
{
    string_vec names = names_of(reader, &group->node_list), unknown = {0};
    vec_each (name, &names) {
        const struct node *node = cluster_find_node(reader->cluster, *name);
        if (node)
            bitset_add(&group->nodes, node->index);
        else
            vec_push(&unknown, *name);
    }
    reader_warn_unknown_nodes(reader, group->place, &unknown);
    vec_free(&names);
    vec_free(&unknown);
}

static void group_add(struct reader *reader, struct groups *groups, const struct row *row)
{
    struct group *group = ARENA_NEW(&reader->arena, struct group);
    *group = (struct group){.name = row->pairs[0].value, .place = row->pairs[0].place};
    row_apply(reader, &table, row, group);

    const struct group *twin = map_get_text(&groups->by_name, group->name);
    if (twin) {
        reader_error(reader, group->place, "%s %s is defined twice, on %s and line %u",
                     groups->what, group->name, reader_cite(reader, twin->place, group->place),
                     group->place.line);
        return;
    }
    if (!*group->name || strpbrk(group->name, " \t,="))
        reader_error(reader, group->place, "'%s' cannot name a %s: it needs one word", group->name,
                     groups->what);
    else if (group->node_list.value && group->child_list.value)
        reader_error(reader, group->place,
                     "%s %s has both Nodes and Switches: give it one or the "
                     "other",
                     groups->what, group->name);
    group_find_nodes(reader, group);
    vec_push(&groups->all, group);
    map_put_text(&groups->by_name, group->name, group);
}

static void report_unknown_child(struct reader *reader, const struct groups *groups,
                                 const struct group *parent, const char *name)
{
    struct suggestion near = {.typed = name};
    vec_each (group, &groups->all)
        if (*group != parent)
            suggestion_offer(&near, (*group)->name);
    reader_error(reader, parent->child_list.place, "%s has the child %s, which is not defined%s",
                 parent->name, name,
                 near.best ? arena_printf(&reader->arena, "; did you mean %s?", near.best) : "");
}

/* Gives the group every node below it. */
static void group_gather(struct reader *reader, const struct groups *groups, struct group *group,
                         unsigned level)
{
    if (group->visit == DONE)
        return;
    if (group->visit == OPEN || level > MOST_LEVELS) {
        reader_error(reader, group->place, "%s %s is %s", groups->what, group->name,
                     group->visit == OPEN ? "below itself" : "too many levels down");
        return;
    }
    group->visit = OPEN;
    string_vec names = names_of(reader, &group->child_list);
    vec_each (name, &names) {
        struct group *child = map_get_text(&groups->by_name, *name);
        if (!child) {
            report_unknown_child(reader, groups, group, *name);
            break;
        }
        group_gather(reader, groups, child, level + 1);
        bitset_unite(&group->nodes, &child->nodes);
        group->height = MAX(group->height, child->height + 1);
    }
    vec_free(&names);
    group->visit = DONE;
}

/* Gathers the nodes that any leaf has, and warns of those that two have. */
static void check_leaves(struct reader *reader, const struct groups *groups, struct bitset *covered)
{
    struct bitset shared = {0};
    vec_each (each, &groups->all) {
        const struct group *group = *each;
        if (group->child_list.value)
            continue;
        if (bitset_overlaps(covered, &group->nodes)) {
            bitset_copy(&shared, covered);
            bitset_intersect(&shared, &group->nodes);
            reader_warn(reader, group->place, "these nodes of %s are under another %s too: %s",
                        group->name, groups->what, reader_name_nodes(reader, &shared));
        }
        bitset_unite(covered, &group->nodes);
    }
    bitset_free(&shared);
}

static void check_root(struct reader *reader, const struct groups *switches,
                       const struct bitset *covered, struct place file)
{
    const struct group *widest = switches->all.at[0];
    size_t most = 0;
    vec_each (group, &switches->all) {
        size_t count = bitset_count(&(*group)->nodes);
        if (count > most) {
            widest = *group;
            most = count;
        }
    }
    struct bitset apart = {0};
    bitset_copy(&apart, covered);
    bitset_subtract(&apart, &widest->nodes);
    if (bitset_count(&apart))
        reader_warn(reader, file,
                    "the switches have no common root: %s does not reach %s, so no job spans both",
                    widest->name, reader_name_nodes(reader, &apart));
    bitset_free(&apart);
}

static void groups_check(struct reader *reader, const struct groups *groups, bool needs_root,
                         struct place file)
{
    if (!groups->all.count)
        return;
    vec_each (group, &groups->all)
        group_gather(reader, groups, *group, 1);

    struct bitset covered = {0}, outside = {0};
    check_leaves(reader, groups, &covered);
    for (size_t node = 0; node < reader->cluster->nodes.count; node++)
        if (!bitset_has(&covered, node))
            bitset_add(&outside, node);
    if (bitset_count(&outside))
        reader_warn(reader, file, "these nodes are under no %s: %s", groups->what,
                    reader_name_nodes(reader, &outside));
    if (needs_root)
        check_root(reader, groups, &covered, file);
    bitset_free(&covered);
    bitset_free(&outside);
}

/* The result takes over the group's nodes. */
static struct node_group group_finish(struct cluster *cluster, const struct group *group)
{
    const char *children = group->child_list.value ? group->child_list.value : "";
    return (struct node_group){arena_strdup(&cluster->arena, group->name), group->height,
                               group->link_speed, arena_strdup(&cluster->arena, children),
                               group->nodes};
}

static void read_block_sizes(struct reader *reader, const struct pair *pair)
{
    string_vec words = {0};
    text_split(&reader->arena, pair->value, ",", &words);
    __typeof__(reader->cluster->block_sizes) *sizes = &reader->cluster->block_sizes;
    vec_free(sizes);
    vec_each (word, &words) {
        uint64_t size;
        if (!text_to_number(*word, UINT32_MAX, &size) || !size ||
            (sizes->count && (size <= vec_last(sizes) || size % vec_last(sizes)))) {
            reader_error(reader, pair->place,
                         "BlockSizes takes numbers of nodes, each a larger multiple of the one "
                         "before, like 8,32; '%s' is not one",
                         *word);
            break;
        }
        vec_push(sizes, (uint32_t)size);
    }
    vec_free(&words);
}

static void groups_free(struct groups *groups)
{
    vec_free(&groups->all);
    map_free(&groups->by_name);
}

static void row_read(struct reader *reader, const struct row *row, struct groups *switches,
                     struct groups *blocks)
{
    const struct pair *first = &row->pairs[0];
    if (text_equal_nocase(first->key, "SwitchName")) {
        group_add(reader, switches, row);
    } else if (text_equal_nocase(first->key, "BlockName")) {
        group_add(reader, blocks, row);
    } else if (text_equal_nocase(first->key, "BlockSizes")) {
        read_block_sizes(reader, first);
        row_apply(reader, &table, row, &(struct group){0});
    } else if (keyword_find(&table, first->key)) {
        reader_error(reader, first->place,
                     "%s belongs to the row above: end that line with a backslash, or join the two",
                     first->key);
    } else {
        row_apply(reader, &table, row, &(struct group){0}); /* for its warnings */
    }
}

void topology_read(struct reader *reader)
{
    struct place file = {reader_find_beside(reader, "topology.conf"), 0};
    if (!file.file)
        return;
    row_vec rows = {0};
    struct groups switches = {.what = "switch"}, blocks = {.what = "block"};
    rows_read(reader, file.file, &rows);
    vec_each (row, &rows)
        row_read(reader, row, &switches, &blocks);
    groups_check(reader, &switches, true, file);
    groups_check(reader, &blocks, false, file);

    struct cluster *cluster = reader->cluster;
    vec_each (group, &switches.all)
        vec_push(&cluster->switches, group_finish(cluster, *group));
    vec_each (group, &blocks.all)
        vec_push(&cluster->blocks, group_finish(cluster, *group));
    groups_free(&switches);
    groups_free(&blocks);
    vec_free(&rows);
}
