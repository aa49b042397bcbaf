/* CPUs and memory, by hwloc; and what is common to GPUs of all makers. */
#include "hardware/hardware.h"

#include <ctype.h>
#include <hwloc.h>

#include "base/text.h"

/* The words of the model up to its number, less the brand: a100, rtx_4090, gtx_1080_ti, mi300x. */
static const char *type_of(struct arena *arena, const char *model)
{
    static const char *const brands[] = {"nvidia", "tesla",  "geforce", "quadro",
                                         "amd",    "radeon", "instinct"};
    static const char *const variants[] = {"ti", "super", "ada", "xt", "xtx"};
    char *plain = arena_strdup(arena, model);
    for (char *at = plain; *at; at++)
        *at = isalnum((unsigned char)*at) ? (char)tolower((unsigned char)*at) : ' ';

    string_vec words = {0};
    struct buf type = {0};
    bool has_number = false;
    text_split(arena, plain, " ", &words);
    vec_each (word, &words) {
        if (has_number && !text_is_among(*word, variants, ARRAY_LEN(variants)))
            break;
        if (text_is_among(*word, brands, ARRAY_LEN(brands)))
            continue;
        buf_separate(&type, "_");
        buf_puts(&type, *word);
        has_number = has_number || strpbrk(*word, "0123456789");
    }
    const char *result = type.length ? arena_strdup(arena, buf_text(&type)) : "unknown";
    buf_free(&type);
    vec_free(&words);
    return result;
}

static int gpu_compare(const void *a, const void *b)
{
    const struct gpu *x = a, *y = b;
    return x->bus_address != y->bus_address ? COMPARE(x->bus_address, y->bus_address)
                                            : COMPARE(x->order, y->order);
}

void hardware_add_gpu(struct hardware *hardware, const char *model, const char *file,
                      uint64_t bus_address)
{
    struct gpu gpu = {
        .model = arena_strdup(&hardware->arena, model),
        .type = type_of(&hardware->arena, model),
        .file = arena_strdup(&hardware->arena, file),
        .bus_address = bus_address,
        .order = (uint32_t)hardware->gpus.count,
    };
    vec_push(&hardware->gpus, gpu);
    vec_sort(&hardware->gpus, gpu_compare);
}

static uint32_t count_of(hwloc_topology_t topology, hwloc_obj_type_t type)
{
    return (uint32_t)MAX(hwloc_get_nbobjs_by_type(topology, type), 1);
}

static void measure_cpus(struct hardware *hardware, hwloc_topology_t topology)
{
    uint32_t sockets = count_of(topology, HWLOC_OBJ_PACKAGE);
    uint32_t cores = count_of(topology, HWLOC_OBJ_CORE), threads = count_of(topology, HWLOC_OBJ_PU);
    /* A node has one kind of core. Where they differ, each thread counts as a core. */
    if (threads % cores)
        cores = threads;
    if (cores % sockets)
        sockets = 1;
    hardware->sockets = sockets;
    hardware->cores_per_socket = cores / sockets;
    hardware->threads_per_core = threads / cores;
}

static void restrict_to_own_cpus(hwloc_topology_t topology)
{
    hwloc_cpuset_t own = hwloc_bitmap_alloc();
    /* If either fails, the topology stays whole. */
    if (own && hwloc_get_cpubind(topology, own, HWLOC_CPUBIND_PROCESS) == 0 &&
        !hwloc_bitmap_iszero(own))
        (void)!hwloc_topology_restrict(topology, own, 0);
    hwloc_bitmap_free(own);
}

int hardware_inspect(struct hardware *hardware, struct warnings *warnings, struct error *err)
{
    hwloc_topology_t topology;
    if (hwloc_topology_init(&topology) < 0)
        return fail_errno(err, "cannot start hwloc");
    if (hwloc_topology_load(topology) < 0) {
        error_set_errno(err, "hwloc cannot read this host's CPUs");
        hwloc_topology_destroy(topology);
        return -1;
    }
    hardware->memory_mib = hwloc_get_root_obj(topology)->total_memory >> 20;
    restrict_to_own_cpus(topology);
    measure_cpus(hardware, topology);
    hwloc_topology_destroy(topology);

    /* Each maker numbers its own GPUs from 0, so a node can offer only one's. Beside NVIDIA's
     * cards, an AMD GPU is nearly always the processor's own graphics. */
    hardware_find_nvidia(hardware, warnings);
    if (!hardware->gpus.count)
        hardware_find_amd(hardware, "");
    return 0;
}

void hardware_free(struct hardware *hardware)
{
    vec_free(&hardware->gpus);
    arena_free(&hardware->arena);
}
