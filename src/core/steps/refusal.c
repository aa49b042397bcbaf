#include "core/steps/refusal.h"

#include <inttypes.h>

#include "base/sizes.h"
#include "base/text.h"

static void put_count(struct buf *out, const char *option, uint64_t count)
{
    if (count)
        buf_printf(out, " --%s=%" PRIu64, option, count);
}

/* As options, since srun inherits most of them from the job. Each follows a space. */
static void put_ask(struct buf *out, const Part *ask)
{
    static const char *const memory[] = {"mem", "mem", "mem-per-cpu", "mem-per-gpu"};
    static const char *const devices[] = {"gres", "gpus", "gpus-per-task", "gpus-per-socket"};
    put_count(out, "nodes", ask->min_nodes);
    put_count(out, "ntasks", ask->tasks);
    put_count(out, "ntasks-per-node", ask->tasks_per_node);
    put_count(out, "ntasks-per-gpu", ask->tasks_per_gpu);
    put_count(out, "cpus-per-task", DIV_CEIL(ask->cpu_milli_per_task, MILLI));
    put_count(out, "cpus-per-gpu", ask->cpus_per_gpu);
    put_count(out, memory[ask->memory_per % ARRAY_LEN(memory)], ask->memory_mib);
    for (size_t i = 0; i < ask->n_devices; i++) {
        const DeviceAsk *device = ask->devices[i];
        buf_printf(out, " --%s=", devices[device->per % ARRAY_LEN(devices)]);
        if (device->per == DEVICE_ASK__PER__NODE || !text_equal(device->kind, "gpu"))
            buf_printf(out, "%s:", device->kind);
        if (*device->type)
            buf_printf(out, "%s:", device->type);
        count_format_milli(out, device->milli);
    }
}

int step_refuse(struct core *core, const struct entry *entry, uint32_t part, const Part *ask,
                struct error *err)
{
    PartTotals totals = PART_TOTALS__INIT;
    allocation_total(entry->job.allocation, part, core->cluster, &core->scratch, &totals);
    struct buf asked = {0}, has = {0};
    put_ask(&asked, ask);
    buf_printf(&has, "%u nodes, %" PRIu64 " CPUs, %" PRIu64 " MiB", totals.nodes,
               DIV_CEIL(totals.cpu_milli, MILLI), totals.memory_mib);
    for (size_t i = 0; i < totals.n_devices; i++) {
        buf_puts(&has, ", ");
        count_format_milli(&has, totals.devices[i]->milli);
        buf_printf(&has, " %s", totals.devices[i]->kind);
    }
    uint64_t each = ask->cpu_milli_per_task ? ask->cpu_milli_per_task : MILLI;
    bool lacks_cpus = ask->tasks > totals.cpu_milli / each && !ask->overcommit;
    bool only_cpus =
        (lacks_cpus || (!ask->n_devices && !ask->memory_mib)) && ask->min_nodes <= totals.nodes;
    error_set(err, ERR_IMPOSSIBLE,
              "%s: the step asks for more than job %u has, which is %s. It asks for%s",
              only_cpus ? "More processors requested than permitted"
                        : "Requested node configuration is not available",
              entry->job.id, buf_text(&has), asked.length ? buf_text(&asked) : " the job's tasks");
    buf_free(&asked);
    buf_free(&has);
    return -1;
}
