/* Loading a site: its rows are sorted by kind, and each kind is read after those that it names. */
#include <libgen.h>

#include "base/text.h"
#include "config/machine.h"

enum row_kind {
    SETTINGS,
    NODES,
    DOWN_NODES,
    NODE_SETS,
    PARTITIONS,
    ATTACHMENTS,
    NAMESPACES,
    FRONT_ENDS,
    KIND_COUNT,
};

static enum row_kind kind_of(const char *first_key)
{
    static const struct {
        const char *key;
        enum row_kind kind;
    } openers[] = {
        {"NodeName", NODES},           {"DownNodes", DOWN_NODES},     {"NodeSet", NODE_SETS},
        {"PartitionName", PARTITIONS}, {"DomainName", ATTACHMENTS},   {"VolumeName", ATTACHMENTS},
        {"FrontendName", FRONT_ENDS},  {"NamespaceName", NAMESPACES},
    };
    for (size_t i = 0; i < ARRAY_LEN(openers); i++)
        if (text_equal_nocase(first_key, openers[i].key))
            return openers[i].kind;
    return SETTINGS;
}

/* A key of this line that only a node or a partition can have, or NULL. */
static const struct pair *find_stranded(const struct row *row)
{
    for (const struct pair *pair = row->pairs; pair < row->pairs + row->count; pair++)
        if (!keyword_find(&cluster_keys, pair->key) &&
            (keyword_find(&node_keys, pair->key) || keyword_find(&partition_keys, pair->key)))
            return pair;
    return NULL;
}

static void report_stranded(struct reader *reader, const struct row *row, const struct pair *pair,
                            const struct row *above)
{
    struct suggestion near = {.typed = row->pairs[0].key};
    suggestion_offer(&near, "NodeName");
    suggestion_offer(&near, "PartitionName");
    for (size_t i = 1; i < row->count; i++)
        if (kind_of(row->pairs[i].key) != SETTINGS)
            near.best = row->pairs[i].key;

    if (near.best) {
        reader_error(reader, pair->place, "this row starts with %s, where %s must be",
                     row->pairs[0].key, near.best);
        reader->lost_nodes = true;
    } else if (above) {
        reader_error(reader, pair->place,
                     "%s belongs to the row above (%s=%s, %s): end that line with a backslash, or "
                     "join the two",
                     pair->key, above->pairs[0].key, above->pairs[0].value,
                     reader_cite(reader, above->pairs[0].place, pair->place));
    } else {
        reader_error(reader, pair->place, "%s belongs on a %s row", pair->key,
                     keyword_find(&node_keys, pair->key) ? "NodeName" : "PartitionName");
    }
}

/* Returns whether the line holds cluster-wide keys, rather than the rest of the row above. */
static bool settings_row_check(struct reader *reader, const struct row *row,
                               const struct row *above)
{
    const struct pair *first = &row->pairs[0], *stranded = find_stranded(row);
    if (stranded)
        report_stranded(reader, row, stranded, above);
    else if (above && row->is_indented && !above->is_indented &&
             kind_of(above->pairs[0].key) == PARTITIONS &&
             keyword_find(&partition_keys, first->key))
        reader_warn(reader, first->place,
                    "%s applies to the whole cluster: if it belongs to the "
                    "row above, end that line with a backslash",
                    first->key);
    return !stranded;
}

static void rows_sort(struct reader *reader, const row_vec *rows, row_vec *by_kind)
{
    const struct row *above = NULL;
    vec_each (row, rows) {
        enum row_kind kind = kind_of(row->pairs[0].key);
        if (kind == SETTINGS && !settings_row_check(reader, row, above))
            continue;
        vec_push(&by_kind[kind], *row);
        above = kind == SETTINGS ? NULL : row;
    }
}

static void warn_of_other_files(struct reader *reader)
{
    static const struct {
        const char *name, *consequence;
    } files[] = {
        {"cli_filter.lua", "THIS FILE IS NOT RUN: Berth has nothing like cli_filter.lua"},
        {"plugstack.conf", "plugstack.conf is not read: Berth loads no SPANK plugins"},
        {"job_container.conf", "job_container.conf is not read: jobs share the node's /tmp"},
        {"oci.conf", "oci.conf is not read: Berth starts no containers"},
        {"topology.yaml", "topology.yaml is not read: " NO_TOPOLOGY},
    };
    for (size_t i = 0; i < ARRAY_LEN(files); i++) {
        const char *path = reader_find_beside(reader, files[i].name);
        if (path)
            reader_warn(reader, (struct place){path, 0}, "%s", files[i].consequence);
    }
}

static void site_read(struct reader *reader, const char *path, const row_vec *by_kind)
{
    struct partition defaults = settings_read(reader, path, &by_kind[SETTINGS]);
    struct gres_list **lists = nodes_read(reader, &by_kind[NODES]);
    node_sets_read(reader, &by_kind[NODE_SETS]);
    down_nodes_read(reader, &by_kind[DOWN_NODES]);
    partitions_read(reader, &by_kind[PARTITIONS], defaults);
    kubernetes_read(reader, &by_kind[NAMESPACES], &by_kind[PARTITIONS], &defaults);
    vec_each (row, &by_kind[FRONT_ENDS])
        reader_warn(reader, row->pairs[0].place,
                    "FrontendName has no effect: each node runs an agent of its own");

    struct place file = {path, 0};
    if (!reader->cluster->nodes.count && !reader->lost_nodes && !reader->cluster->mirror)
        reader_error(reader, file, "there is no NodeName row, and a cluster needs a node");
    else if (!reader->cluster->partitions.count && !reader->findings->errors.count)
        reader_warn(reader, file, "there is no PartitionName row, so no job can be submitted");

    devices_read(reader, lists);
    machines_free(reader);
    topology_read(reader);
    groups_label(reader);
    topology_survey(reader->cluster);
    attachments_read(reader, &by_kind[ATTACHMENTS]);
    warn_of_other_files(reader);
    filter_warn_unused(reader);
}

/* By file and line, with slurm.conf first. */
static int finding_compare(const void *a, const void *b, void *path)
{
    const struct finding *x = a, *y = b;
    int order = text_equal(y->file, path) - text_equal(x->file, path);
    if (!order)
        order = strcmp(x->file, y->file);
    if (!order)
        order = COMPARE(x->line, y->line);
    return order ? order : strcmp(x->message, y->message);
}

static void findings_sort(struct finding *findings, size_t count, const char *path)
{
    if (count > 1)
        qsort_r(findings, count, sizeof *findings, finding_compare, (void *)path);
}

struct cluster *config_load(const char *path, struct findings *findings)
{
    struct reader reader = {.cluster = cluster_create(), .findings = findings};
    reader.directory = dirname(arena_strdup(&reader.arena, path));
    size_t earlier_errors = findings->errors.count;

    row_vec rows = {0}, by_kind[KIND_COUNT] = {0};
    rows_read(&reader, path, &rows);
    rows_sort(&reader, &rows, by_kind);
    site_read(&reader, path, by_kind);
    findings_sort(findings->warnings.at, findings->warnings.count, path);
    findings_sort(findings->errors.at, findings->errors.count, path);

    for (size_t i = 0; i < KIND_COUNT; i++)
        vec_free(&by_kind[i]);
    vec_free(&rows);
    arena_free(&reader.arena);
    if (findings->errors.count == earlier_errors)
        return reader.cluster;
    cluster_destroy(reader.cluster);
    return NULL;
}
