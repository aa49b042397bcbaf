/* Giving each node its devices. Gres= says how many there are, and gres.conf, if it has them, says
 * which. Nodes are many and rows few, so each warning is gathered on its row and given once. */
#include "base/hostlist.h"
#include "base/sizes.h"
#include "base/text.h"
#include "config/machine.h"

enum {
    MOST_UNPOOLED = 64, /* more things than this, with no files, are a pool, unless they are GPUs */
};

/* What a row of gres.conf offers to the node at hand. */
struct offer {
    struct gres_row *row;
    uint64_t taken;
};

/* A device, or a pool, before it has a number. */
struct unit {
    const char *kind, *type, *file;
    uint64_t pool_size;   /* or 0 */
    struct gres_row *row; /* or NULL */
    size_t order;
};

/* One node's work in progress. The vectors are reused for the next. */
struct fitting {
    struct reader *reader;
    struct node *node;
    VEC(struct offer) offers;
    VEC(struct unit) units;
    VEC(const struct gres_row *) rows; /* of each device */
    struct map layouts;
};

static bool is_shard(const char *kind)
{
    return text_equal(kind, "shard");
}

static bool types_agree(const char *a, const char *b)
{
    return !*a || !*b || text_equal(a, b);
}

/* ---- Choosing ---- */

static void units_add(struct fitting *fitting, const struct gres_item *item, struct offer *offer,
                      uint64_t count)
{
    struct gres_row *row = offer ? offer->row : NULL;
    struct unit unit = {item->kind, *item->type || !row ? item->type : row->type, "", .row = row};
    bool has_files = row && row->files.count;
    if (!has_files && !text_equal(item->kind, "gpu") &&
        (count > MOST_UNPOOLED || (row && row->count_only)))
        unit.pool_size = count;

    for (uint64_t i = 0; i < (unit.pool_size ? 1 : count); i++) {
        if (has_files)
            unit.file = row->files.at[offer->taken + i];
        unit.order = fitting->units.count;
        vec_push(&fitting->units, unit);
    }
}

static void note_shortfall(struct fitting *fitting, struct gres_item *item, uint64_t described)
{
    bitset_add(&item->short_nodes, fitting->node->index);
    item->described = described;
}

static void item_fit(struct fitting *fitting, struct gres_item *item)
{
    uint64_t found = 0;
    bool kind_is_described = false;
    vec_each (offer, &fitting->offers) {
        struct gres_row *row = offer->row;
        if (!text_equal(row->kind, item->kind))
            continue;
        kind_is_described = true;
        uint64_t count = MIN(item->count - found, row->count - offer->taken);
        if (!count || !types_agree(row->type, item->type))
            continue;
        units_add(fitting, item, offer, count);
        offer->taken += count;
        found += count;
    }
    if (!found)
        units_add(fitting, item, NULL, item->count);
    if (kind_is_described && found < item->count)
        note_shortfall(fitting, item, found);
}

/* CUDA numbers GPUs by their place on the bus. Links= tells it; otherwise the files are the best
 * guide, whatever order the rows come in. */
static int unit_compare(const void *a, const void *b)
{
    const struct unit *x = a, *y = b;
    uint32_t x_position = x->row ? x->row->position : 0, y_position = y->row ? y->row->position : 0;
    int order = strcmp(x->kind, y->kind);
    if (!order)
        order = COMPARE(x_position, y_position);
    if (!order)
        order = hostname_compare(x->file, y->file);
    return order ? order : COMPARE(x->order, y->order);
}

/* ---- Cores ---- */

static bool reaches(const struct bitset *set, size_t bit)
{
    return bitset_next(set, bit) != BITSET_END;
}

/* Threads are numbered either core by core, or as Linux does: every first thread, then every
 * second. Whole cores in the second numbering repeat at the distance of the core count. */
static void map_threads(const struct node *node, const struct bitset *threads, struct bitset *cores)
{
    size_t core_count = (size_t)node->sockets * node->cores_per_socket;
    bool repeats = true;
    bitset_each (thread, threads)
        repeats &=
            bitset_has(threads, thread < core_count ? thread + core_count : thread - core_count);
    bitset_each (thread, threads)
        bitset_add(cores, repeats ? thread % core_count : thread / node->threads_per_core);
}

static void cores_assign(const struct node *node, struct gres_row *row, bool counts_threads,
                         struct device *device)
{
    size_t core_count = (size_t)node->sockets * node->cores_per_socket;
    if (reaches(&row->cores, core_count * node->threads_per_core)) {
        row->has_unknown_cores = true;
    } else if (counts_threads && reaches(&row->cores, 0)) {
        row->has_thread_numbers = true;
        map_threads(node, &row->cores, &device->cores);
    } else {
        bitset_copy(&device->cores, &row->cores);
    }
}

/* ---- Adding ---- */

static struct file_list list_files(struct cluster *cluster, const struct unit *unit)
{
    if (unit->row && unit->row->all_files.count)
        return unit->row->all_files;
    if (!*unit->file)
        return (struct file_list){0};
    return (struct file_list){arena_memdup(&cluster->arena, &unit->file, sizeof unit->file), 1};
}

static void check_file_is_new(struct fitting *fitting, const struct unit *unit)
{
    const struct unit *twin = unit - 1;
    if (unit == fitting->units.at || !*unit->file || !text_equal(twin->file, unit->file) ||
        !text_equal(twin->kind, unit->kind) || unit->row->has_repeated_file ||
        unit->row->all_files.count)
        return;
    unit->row->has_repeated_file = true;
    reader_error(fitting->reader, unit->row->place, "%s of %s is named twice, on %s and line %u",
                 unit->file, fitting->node->name,
                 reader_cite(fitting->reader, twin->row->place, unit->row->place),
                 unit->row->place.line);
}

static void units_install(struct fitting *fitting)
{
    struct node *node = fitting->node;
    size_t core_count = (size_t)node->sockets * node->cores_per_socket;
    bool counts_threads = false;
    vec_each (unit, &fitting->units)
        counts_threads |= unit->row && reaches(&unit->row->cores, core_count) &&
                          !reaches(&unit->row->cores, core_count * node->threads_per_core);

    vec_sort(&fitting->units, unit_compare);
    vec_each (unit, &fitting->units) {
        struct device *device =
            cluster_add_device(fitting->reader->cluster, node, unit->kind, unit->type);
        vec_push(&fitting->rows, unit->row);
        device->file = unit->file;
        device->files = list_files(fitting->reader->cluster, unit);
        device->is_pool = unit->pool_size;
        device->milli = MAX(unit->pool_size, (uint64_t)1) * MILLI;
        if (unit->row)
            cores_assign(node, unit->row, counts_threads, device);
        check_file_is_new(fitting, unit);
    }
}

/* ---- Shards ---- */

static bool takes_shards(const struct device *device, const char *type, const string_vec *files)
{
    return text_equal(device->kind, "gpu") && (!*type || text_equal(type, device->type)) &&
           (!files->count || text_is_among(device->file, files->at, files->count));
}

/* Spreads shards evenly over the GPUs of that type and those files. Returns how many found one. */
static uint64_t shards_spread(struct node *node, const char *type, const string_vec *files,
                              uint64_t count)
{
    uint64_t gpus = 0, left = count = MIN(count, (uint64_t)UINT16_MAX);
    vec_each (device, &node->devices)
        gpus += takes_shards(device, type, files);
    vec_each (device, &node->devices) {
        if (gpus && takes_shards(device, type, files)) {
            uint64_t share = DIV_CEIL(left, gpus);
            device->shards += (uint32_t)share;
            left -= share;
            gpus--;
        }
    }
    return count - left;
}

static void shards_fit(struct fitting *fitting, struct gres_item *item)
{
    uint64_t found = 0;
    vec_each (offer, &fitting->offers) {
        const struct gres_row *row = offer->row;
        if (!is_shard(row->kind) || !types_agree(row->type, item->type))
            continue;
        uint64_t count =
            shards_spread(fitting->node, *row->type ? row->type : item->type, &row->files,
                          MIN(item->count - found, row->count - offer->taken));
        offer->taken += count;
        found += count;
    }
    if (!found)
        found = shards_spread(fitting->node, item->type, &(string_vec){0}, item->count);
    if (found < item->count)
        note_shortfall(fitting, item, found);
}

/* ---- All nodes ---- */

static void node_fit(struct fitting *fitting, const struct gres_file *file, struct gres_list *list)
{
    fitting->offers.count = fitting->units.count = fitting->rows.count = 0;
    vec_each (row, &file->by_node[fitting->node->index])
        vec_push(&fitting->offers, (struct offer){.row = *row});
    vec_each (row, &file->everywhere)
        vec_push(&fitting->offers, (struct offer){.row = *row});

    size_t count = list ? list->count : 0;
    for (size_t i = 0; i < count; i++)
        if (!is_shard(list->items[i].kind))
            item_fit(fitting, &list->items[i]);
    units_install(fitting);
    const struct machine *machine = list ? list->machine : NULL;
    machine_describe_devices(machine, fitting->reader->cluster, fitting->node);
    layout_assign(fitting->reader, &fitting->layouts, fitting->node, machine, fitting->rows.at);
    for (size_t i = 0; i < count; i++)
        if (is_shard(list->items[i].kind))
            shards_fit(fitting, &list->items[i]);

    /* A row with no NodeName is not meant for the nodes that have none of its devices. */
    vec_each (offer, &fitting->offers) {
        offer->row->is_used |= offer->taken > 0;
        if (offer->taken < offer->row->count && (offer->taken || offer->row->nodes.value))
            bitset_add(&offer->row->spare_nodes, fitting->node->index);
    }
}

static void item_report(struct reader *reader, struct place place, struct gres_item *item)
{
    if (!reaches(&item->short_nodes, 0))
        return;
    const char *nodes = reader_name_nodes(reader, &item->short_nodes);
    const char *name =
        arena_printf(&reader->arena, "%s%s%s", item->kind, *item->type ? ":" : "", item->type);
    if (item->described)
        reader_warn(reader, place,
                    "Gres gives %s %ju of %s, but gres.conf has %ju: only those are used", nodes,
                    (uintmax_t)item->count, name, (uintmax_t)item->described);
    else if (is_shard(item->kind))
        reader_error(reader, place, "Gres gives %s %s, but no GPU to divide", nodes, name);
    else
        reader_warn(reader, place,
                    "Gres gives %s %ju of %s, but gres.conf has none of that type: "
                    "they are used without files or cores",
                    nodes, (uintmax_t)item->count, name);
    bitset_free(&item->short_nodes);
}

static void row_report(struct reader *reader, const struct gres_row *row)
{
    if (reaches(&row->spare_nodes, 0))
        reader_warn(reader, row->place,
                    "devices of this row are not used on %s, whose Gres in "
                    "slurm.conf has too few of %s%s%s",
                    reader_name_nodes(reader, &row->spare_nodes), row->kind, *row->type ? ":" : "",
                    row->type);
    if (row->has_thread_numbers)
        reader_warn(reader, row->place,
                    "the node has fewer cores than gres.conf names, so these "
                    "numbers are taken as threads, and mapped to their cores");
    if (row->has_unknown_cores)
        reader_warn(reader, row->place, "Cores has no effect: it names cores that the node lacks");
}

void devices_read(struct reader *reader, struct gres_list *const *lists)
{
    struct gres_file file = gres_file_read(reader);
    struct fitting fitting = {.reader = reader};
    vec_each (node, &reader->cluster->nodes) {
        fitting.node = *node;
        node_fit(&fitting, &file, lists[(*node)->index]);
    }

    for (size_t node = 0; node < reader->cluster->nodes.count; node++)
        for (size_t i = 0; lists[node] && i < lists[node]->count; i++)
            item_report(reader, lists[node]->place, &lists[node]->items[i]);
    vec_each (row, &file.rows)
        row_report(reader, *row);
    vec_each (row, &file.everywhere)
        if (!(*row)->is_used && !reader->lost_nodes)
            reader_warn(reader, (*row)->place, "this row is not used: no node's Gres has it");

    vec_free(&fitting.offers);
    vec_free(&fitting.units);
    vec_free(&fitting.rows);
    map_free(&fitting.layouts);
    gres_file_free(&file, reader->cluster);
}
