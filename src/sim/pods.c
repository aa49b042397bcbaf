#include "sim/pods.h"

#include <math.h>

#include "base/map.h"
#include "base/sizes.h"
#include "sim/input.h"

enum {
    MOST_NODES = 131072,
    MOST_NODE_CPUS = 65535,
    MOST_NODE_GPUS = 1024,
    MOST_PODS = 10000000,
};

/* The columns of both files. */
enum {
    NAME,
    CPUS,
    MEMORY,
    GPUS,
    MODEL,
    NODE_COLUMNS,
    GPU_SHARE = NODE_COLUMNS,
    POD_COLUMNS,
};

static const struct column node_columns[NODE_COLUMNS] = {
    [NAME] = {"name", CELL_TEXT, "sn name node node_name host host_name"},
    [CPUS] = {"CPUs", CELL_COUNT, "cpu_milli/milli cpus cpu cores"},
    [MEMORY] = {"memory", CELL_MEMORY, "memory_mib memory mem"},
    [GPUS] = {"GPU count", CELL_COUNT, "gpu gpus num_gpu num_gpus"},
    [MODEL] = {"GPU model", CELL_TEXT, "model gpu_model gpu_type"},
};

static const struct column pod_columns[POD_COLUMNS] = {
    [NAME] = {"name", CELL_TEXT, "name pod pod_name job job_id id"},
    [CPUS] = {"CPUs", CELL_COUNT, "cpu_milli/milli cpus cpu cores"},
    [MEMORY] = {"memory", CELL_MEMORY, "memory_mib memory mem"},
    [GPUS] = {"GPU count", CELL_COUNT, "num_gpu num_gpus gpus gpu"},
    [MODEL] = {"GPU models", CELL_TEXT, "gpu_spec gpu_model gpu_type model"},
    [GPU_SHARE] = {"GPU share", CELL_COUNT, "gpu_milli/milli gpu_share"},
};

/* ---- Reading ---- */

typedef int row_reader(struct pod_lists *lists, struct sheet_row *row, struct error *err);

static int read_sheet(struct pod_lists *lists, struct sheet *sheet, char *text,
                      struct notation notation, row_reader *read_row, struct error *err)
{
    if (!sheet_find_header(sheet, text))
        return fail(
            err, ERR_INVALID,
            "no line is a header with columns such as name, cpu_milli, memory_mib and gpus");
    if (sheet_read_rows(sheet, text, notation, err) < 0)
        return -1;
    for (size_t column = CPUS; column <= GPUS; column++)
        if (sheet_require(sheet, column, err) < 0)
            return -1;
    for (size_t i = 0; i < sheet->lines.count; i++) {
        struct sheet_row row = sheet_row(sheet, i);
        if (read_row(lists, &row, err) < 0)
            return -1;
    }
    return 0;
}

static int read_file(struct pod_lists *lists, struct sheet sheet, const char *path,
                     struct notation notation, row_reader *read_row, struct error *err)
{
    struct buf text = {0};
    int result = input_read(path, &text, err);
    if (result == 0)
        result = read_sheet(lists, &sheet, buf_text(&text), notation, read_row, err);
    sheet_free(&sheet);
    buf_free(&text);
    return result;
}

static bool is_whole(double value, double least, double most)
{
    return value >= least && value <= most && fabs(value - round(value)) < 1e-6;
}

/* A node is never dropped, since that would change what every percentage means. */
static int read_node(struct pod_lists *lists, struct sheet_row *row, struct error *err)
{
    double cpus = sheet_value(row, CPUS, -1), gpus = sheet_value(row, GPUS, -1);
    double memory = sheet_value(row, MEMORY, -1);
    if (row->trouble == READING_AMBIGUOUS)
        return sheet_row_check(row, NULL, err);
    size_t wrong = !is_whole(cpus, 1, MOST_NODE_CPUS)   ? CPUS
                   : memory < 1                         ? MEMORY
                   : !is_whole(gpus, 0, MOST_NODE_GPUS) ? GPUS
                                                        : NAME;
    if (wrong != NAME)
        return fail(err, ERR_INVALID,
                    "line %u: '%.80s' cannot be a node's %s: it needs memory, from 1 to %d whole "
                    "CPUs, and from 0 to %d whole GPUs",
                    row->line, sheet_text(row, wrong), row->sheet->headings[wrong].text,
                    MOST_NODE_CPUS, MOST_NODE_GPUS);
    if (lists->nodes.count == MOST_NODES)
        return fail(err, ERR_LIMIT, "it has over %d nodes", MOST_NODES);

    struct pod_node node = {
        .name = sheet_label(row, NAME, &lists->arena),
        .model = arena_strdup(&lists->arena, sheet_text(row, MODEL)),
        .cpus = (uint32_t)lround(cpus),
        .gpus = (uint32_t)lround(gpus),
        .memory_mib = (uint64_t)memory,
    };
    vec_push(&lists->nodes, node);
    lists->gpu_milli += (uint64_t)node.gpus * MILLI;
    return 0;
}

static int check_nodes(const struct pod_lists *lists, struct error *err)
{
    if (!lists->gpu_milli)
        return fail(err, ERR_INVALID, "no node in it has a GPU");
    struct map names = {0};
    int result = 0;
    vec_each (node, &lists->nodes) {
        if (map_get_text(&names, node->name))
            result = fail(err, ERR_INVALID, "two nodes are named '%.80s': rename one", node->name);
        map_put_text(&names, node->name, node);
    }
    map_free(&names);
    return result;
}

int pods_load_nodes(struct pod_lists *lists, const char *path, struct notation notation,
                    struct error *err)
{
    struct sheet sheet = {.columns = node_columns, .column_count = NODE_COLUMNS};
    if (read_file(lists, sheet, path, notation, read_node, err) < 0 || check_nodes(lists, err) < 0)
        return fail_within(err, "%s", path);
    return 0;
}

static int read_pod(struct pod_lists *lists, struct sheet_row *row, struct error *err)
{
    double cpus = sheet_value(row, CPUS, -1), memory = sheet_value(row, MEMORY, -1);
    double gpus = sheet_value(row, GPUS, 0), share = sheet_value(row, GPU_SHARE, 1);
    int soundness = sheet_row_check(row, &lists->drops, err);
    if (soundness <= 0)
        return soundness;
    if (gpus > 0 && gpus < 1) {
        share *= gpus;
        gpus = 1;
    }
    const char *flaw = NULL;
    if (cpus < 0 || memory < 0)
        flaw = "no CPUs or memory given";
    else if (!is_whole(gpus, 0, INT32_MAX) || share < 0 || share > 1 || (gpus > 1 && share < 1))
        flaw = "neither whole GPUs nor a share of one";
    if (flaw) {
        drops_add(&lists->drops, flaw, "line %u", row->line);
        return 0;
    }
    struct pod pod = {
        .name = sheet_label(row, NAME, &lists->arena),
        .models = arena_strdup(&lists->arena, sheet_text(row, MODEL)),
        .cpu_milli = (uint64_t)llround(cpus * MILLI),
        .memory_mib = (uint64_t)ceil(memory),
        .gpus = (uint32_t)lround(gpus),
        .gpu_milli = gpus > 0 ? (uint32_t)lround(share * MILLI) : 0,
    };
    vec_push(&lists->pods, pod);
    return 0;
}

int pods_load(struct pod_lists *lists, const char *path, struct notation notation,
              struct error *err)
{
    struct sheet sheet = {.columns = pod_columns, .column_count = POD_COLUMNS};
    int result = read_file(lists, sheet, path, notation, read_pod, err);
    if (result == 0 && !lists->pods.count)
        result = drops_left_nothing(&lists->drops, "pod", err);
    return result < 0 ? fail_within(err, "%s", path) : 0;
}

void pods_free(struct pod_lists *lists)
{
    vec_free(&lists->nodes);
    vec_free(&lists->pods);
    drops_free(&lists->drops);
    arena_free(&lists->arena);
}

/* ---- Inflating ---- */

/* POSIX fixes this generator, so a seed means the same on every machine. */
static size_t draw(unsigned short *state, size_t count)
{
    return (size_t)(erand48(state) * (double)count);
}

#define shuffle(vec, state)                                                                        \
    for (size_t left = (vec)->count; left > 1; left--) {                                           \
        size_t drawn = draw(state, left);                                                          \
        __typeof__(*(vec)->at) swapped = (vec)->at[drawn];                                         \
        (vec)->at[drawn] = (vec)->at[left - 1];                                                    \
        (vec)->at[left - 1] = swapped;                                                             \
    }

int pods_inflate(struct pod_lists *lists, double factor, uint64_t seed, struct error *err)
{
    uint64_t mixed = (seed + 1) * UINT64_C(0x9e3779b97f4a7c15); /* near seeds, far states */
    unsigned short state[3] = {mixed >> 16, mixed >> 32, mixed >> 48};
    shuffle(&lists->pods, state);
    shuffle(&lists->nodes, state);

    uint64_t demand = 0, target = (uint64_t)llround(factor * (double)lists->gpu_milli);
    vec_each (pod, &lists->pods)
        demand += pod_demand(pod);
    if (!demand)
        return fail(err, ERR_INVALID, "no pod asks for a GPU, so there is no demand to inflate");
    if (demand > target) {
        while (demand > target)
            demand -= pod_demand(&vec_pop(&lists->pods));
        return 0;
    }

    /* The published protocol tests a pod's share of one GPU here, and not its whole demand. */
    for (size_t listed = lists->pods.count; lists->pods.count < MOST_PODS;) {
        struct pod pod = lists->pods.at[draw(state, listed)];
        if (demand + pod.gpu_milli > target)
            return 0;
        demand += pod_demand(&pod);
        vec_push(&lists->pods, pod);
    }
    return fail(err, ERR_LIMIT, "--inflate %g would need over %d pods", factor, MOST_PODS);
}
