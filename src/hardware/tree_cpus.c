/* The CPUs and memory of hwloc's tree. */
#include "hardware/tree.h"

static uint32_t count_of(hwloc_topology_t topology, hwloc_obj_type_t type)
{
    return (uint32_t)MAX(hwloc_get_nbobjs_by_type(topology, type), 1);
}

static const struct hwloc_obj *above(const struct hwloc_obj *object, hwloc_obj_type_t type)
{
    while (object && object->type != type)
        object = object->parent;
    return object;
}

static unsigned socket_of(const struct hwloc_obj *thread)
{
    const struct hwloc_obj *package = above(thread, HWLOC_OBJ_PACKAGE);
    return package ? package->os_index : 0;
}

static int first_sibling_of(const struct hwloc_obj *thread)
{
    const struct hwloc_obj *core = above(thread, HWLOC_OBJ_CORE);
    return hwloc_bitmap_first((core ? core : thread)->cpuset);
}

static int thread_compare(const void *left, const void *right)
{
    const struct hwloc_obj *a = *(const hwloc_obj_t *)left, *b = *(const hwloc_obj_t *)right;
    int order = COMPARE(socket_of(a), socket_of(b));
    if (!order)
        order = COMPARE(first_sibling_of(a), first_sibling_of(b));
    return order ? order : COMPARE(a->os_index, b->os_index);
}

void tree_add_cores(const struct tree *tree, hwloc_obj_t object, struct bitset *cores)
{
    hwloc_const_cpuset_t cpus = hwloc_get_non_io_ancestor_obj(tree->topology, object)->cpuset;
    for (size_t i = 0; i < tree->threads.count; i++)
        if (hwloc_bitmap_isset(cpus, tree->threads.at[i]->os_index))
            bitset_add(cores, i / tree->hardware->threads_per_core);
}

/* Memory with no cores of its own, such as a GPU's or a slower tier, makes no domain. */
static void read_numa(struct tree *tree)
{
    struct bitset taken = {0};
    for (hwloc_obj_t memory = NULL;
         (memory = hwloc_get_next_obj_by_type(tree->topology, HWLOC_OBJ_NUMANODE, memory));) {
        struct bitset cores = {0};
        tree_add_cores(tree, memory, &cores);
        bitset_subtract(&cores, &taken);
        bitset_unite(&taken, &cores);
        if (bitset_count(&cores)) {
            vec_push(&tree->hardware->numa_cores, cores);
            tree->hardware->memory_mib += memory->attr->numanode.local_memory >> 20;
        } else {
            bitset_free(&cores);
        }
    }
    bitset_free(&taken);
}

void tree_read_cpus(struct tree *tree)
{
    struct hardware *hardware = tree->hardware;
    hwloc_topology_t topology = tree->topology;
    uint32_t sockets = count_of(topology, HWLOC_OBJ_PACKAGE);
    uint32_t cores = count_of(topology, HWLOC_OBJ_CORE), threads = count_of(topology, HWLOC_OBJ_PU);
    /* A node has one kind of core. Where they differ, each thread counts as a core. */
    if (threads % cores || hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_CORE) < 1)
        cores = threads;
    if (cores % sockets)
        sockets = 1;
    hardware->sockets = sockets;
    hardware->cores_per_socket = cores / sockets;
    hardware->threads_per_core = threads / cores;

    const char *arch = hwloc_obj_get_info_by_name(hwloc_get_root_obj(topology), "Architecture");
    hardware->arch = arena_strdup(&hardware->arena, arch ? arch : "");
    for (hwloc_obj_t thread = NULL;
         (thread = hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_PU, thread));)
        vec_push(&tree->threads, thread);
    vec_sort(&tree->threads, thread_compare);
    read_numa(tree);
}
