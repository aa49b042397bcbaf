/* Loading hwloc's tree, from a file or from this host. */
#include "hardware/tree.h"

#include <limits.h>

static int tree_open(struct tree *tree, struct error *err)
{
    if (hwloc_topology_init(&tree->topology) < 0)
        return fail_errno(err, "cannot start hwloc");
    hwloc_topology_set_io_types_filter(tree->topology, HWLOC_TYPE_FILTER_KEEP_IMPORTANT);
    return 0;
}

static void tree_close(struct tree *tree)
{
    hwloc_topology_destroy(tree->topology);
    vec_free(&tree->threads);
}

/* ---- A file ---- */

static int refuse_xml(const char *text, struct error *err)
{
    if (strstr(text, "<topology version=\"3"))
        return fail(err, ERR_INVALID,
                    "it is hwloc 3's XML, which this hwloc cannot read: write it with "
                    "`lstopo --of xml --export-xml-flags v2`");
    return fail(err, ERR_INVALID, "%s: write it with `lstopo --of xml`",
                !strstr(text, "<topology")     ? "it is not hwloc's XML"
                : !strstr(text, "</topology>") ? "it is cut short"
                                               : "hwloc cannot read it");
}

int hardware_read_xml(struct hardware *hardware, const char *text, struct error *err)
{
    struct tree tree = {.hardware = hardware};
    text += strspn(text, " \t\n");
    size_t size = strlen(text) + 1;
    if (size > INT_MAX || !strstr(text, "</topology>"))
        return refuse_xml(text, err);
    if (tree_open(&tree, err) < 0)
        return -1;
    /* A file written within a job's cgroup still tells of the whole machine. */
    bool loaded =
        hwloc_topology_set_flags(tree.topology, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED) == 0 &&
        hwloc_topology_set_xmlbuffer(tree.topology, text, (int)size) == 0 &&
        hwloc_topology_load(tree.topology) == 0;
    if (loaded) {
        tree_read_cpus(&tree);
        tree_read_cards(&tree);
    }
    tree_close(&tree);
    return loaded ? 0 : refuse_xml(text, err);
}

/* ---- This host ---- */

/* The kernel's own files give the PCI tree, and GPUs are found apart. These plugins would dial X
 * displays and wake GPU runtimes, either of which can hang, and the first leaks memory. */
static void leave_out_plugins(hwloc_topology_t topology)
{
    static const char *const names[] = {"pci", "gl", "opencl", "cuda", "nvml", "rsmi", "levelzero"};
    for (size_t i = 0; i < ARRAY_LEN(names); i++) /* it fails for one that is not installed */
        hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, names[i]);
}

static void restrict_to_own_cpus(hwloc_topology_t topology)
{
    hwloc_cpuset_t own = hwloc_bitmap_alloc();
    /* If either fails, the topology stays whole. */
    if (own && hwloc_get_cpubind(topology, own, HWLOC_CPUBIND_PROCESS) == 0 &&
        !hwloc_bitmap_iszero(own))
        (void)!hwloc_topology_restrict(topology, own, HWLOC_RESTRICT_FLAG_ADAPT_IO);
    hwloc_bitmap_free(own);
}

/* Returns how many of the GPUs the tree has. */
static size_t mark_gpus(const struct tree *tree)
{
    size_t marked = 0;
    vec_each (gpu, &tree->hardware->gpus) {
        hwloc_obj_t device = gpu->is_instance ? NULL : tree_find_card(tree, gpu);
        marked += device && hwloc_obj_add_info(device, INFO_GPU_MODEL, gpu->model) == 0;
    }
    return marked;
}

static void export_if_telling(const struct tree *tree, struct buf *xml)
{
    const struct hardware *hardware = tree->hardware;
    char *text;
    int size;
    if (mark_gpus(tree) == hardware->gpus.count &&
        (hardware->gpus.count || hardware->numa_cores.count > 1) &&
        hwloc_topology_export_xmlbuffer(tree->topology, &text, &size, 0) == 0) {
        buf_puts(xml, text);
        hwloc_free_xmlbuffer(tree->topology, text);
    }
}

int hardware_inspect(struct hardware *hardware, struct buf *xml, struct warnings *warnings,
                     struct error *err)
{
    struct tree tree = {.hardware = hardware};
    if (tree_open(&tree, err) < 0)
        return -1;
    leave_out_plugins(tree.topology);
    if (hwloc_topology_load(tree.topology) < 0) {
        error_set_errno(err, "hwloc cannot read this host's CPUs");
        tree_close(&tree);
        return -1;
    }
    uint64_t all_memory_mib = hwloc_get_root_obj(tree.topology)->total_memory >> 20;
    restrict_to_own_cpus(tree.topology);
    tree_read_cpus(&tree);
    hardware->memory_mib = all_memory_mib;

    /* Each maker numbers its own GPUs from 0, so a node can offer only one's. Beside NVIDIA's
     * cards, an AMD GPU is nearly always the processor's own graphics. */
    hardware_find_nvidia(hardware, "", warnings);
    if (!hardware->gpus.count)
        hardware_find_amd(hardware, "");
    tree_complete_cards(&tree);
    if (xml)
        export_if_telling(&tree, xml);
    tree_close(&tree);
    return 0;
}
