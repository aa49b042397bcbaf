/* The configuration of a cluster whose one node is this host. */
#include <ctype.h>
#include <sys/utsname.h>

#include "admin/home.h"
#include "base/file.h"
#include "base/text.h"
#include "hardware/hardware.h"

const char *host_short_name(void)
{
    struct utsname host;
    if (uname(&host) < 0 || !isalnum((unsigned char)host.nodename[0]))
        return "localhost";
    size_t length = 0;
    while (isalnum((unsigned char)host.nodename[length]) || host.nodename[length] == '-' ||
           host.nodename[length] == '_')
        length++;
    const char *name = arena_strndup(&memory, host.nodename, length);
    return text_equal_nocase(name, "ALL") || text_equal_nocase(name, "DEFAULT") ? "localhost"
                                                                                : name;
}

static void put_gres(struct buf *out, const struct hardware *hardware)
{
    vec_each (gpu, &hardware->gpus) {
        size_t before = 0, alike = 0;
        vec_each (other, &hardware->gpus) {
            alike += text_equal(other->type, gpu->type);
            before += other < gpu && text_equal(other->type, gpu->type);
        }
        if (!before)
            buf_printf(out, "%sgpu:%s:%zu", gpu == hardware->gpus.at ? " Gres=" : ",", gpu->type,
                       alike);
    }
}

static void put_slurm_conf(struct buf *out, const struct hardware *hardware)
{
    uint32_t cpus = hardware->sockets * hardware->cores_per_socket * hardware->threads_per_core;
    buf_printf(
        out,
        "# This host, as `berth up` found it. Edit freely, then run `scontrol reconfigure`.\n"
        "# If this file is deleted, the next `berth up` looks at the hardware again.\n"
        "ClusterName=berth\n"
        "SelectTypeParameters=CR_Core_Memory\n"
        "DefMemPerCPU=%ju\n"
        "ReturnToService=2\n\n",
        (uintmax_t)(hardware->memory_mib / cpus));
    buf_printf(out,
               "NodeName=%s NodeHostname=localhost Sockets=%u CoresPerSocket=%u ThreadsPerCore=%u "
               "RealMemory=%ju",
               host_short_name(), hardware->sockets, hardware->cores_per_socket,
               hardware->threads_per_core, (uintmax_t)hardware->memory_mib);
    put_gres(out, hardware);
    buf_puts(out, "\nPartitionName=main Nodes=ALL Default=YES\n");
}

static void put_gres_conf(struct buf *out, const struct hardware *hardware)
{
    buf_puts(out, "# In the order of the PCI bus. The -1 of Links gives each GPU its number.\n");
    vec_each (gpu, &hardware->gpus) {
        buf_printf(out, "Name=gpu Type=%s%s%s", gpu->type, *gpu->file ? " File=" : "", gpu->file);
        vec_each (other, &hardware->gpus) {
            buf_puts(out, other == hardware->gpus.at ? " Links=" : ",");
            buf_puts(out, other == gpu ? "-1" : "0");
        }
        buf_puts(out, " # ");
        text_put_printable(out, gpu->model);
        buf_putc(out, '\n');
    }
}

static int write_file(const struct home *home, const char *name, const struct hardware *hardware,
                      void (*put)(struct buf *, const struct hardware *), struct error *err)
{
    struct buf text = {0};
    put(&text, hardware);
    int result = file_replace(path_join(home->path, name), text.data, text.length, 0644, err);
    buf_free(&text);
    return result;
}

int home_write_conf(const struct home *home, struct error *err)
{
    struct hardware hardware = {0};
    struct warnings warnings = {0};
    int result = hardware_inspect(&hardware, &warnings, err);
    vec_each (line, &warnings.lines)
        say("warning", "%s", *line);
    if (result == 0 && hardware.gpus.count)
        result = write_file(home, "gres.conf", &hardware, put_gres_conf, err);
    if (result == 0)
        result = write_file(home, "slurm.conf", &hardware, put_slurm_conf, err);
    warnings_free(&warnings);
    hardware_free(&hardware);
    return result;
}
