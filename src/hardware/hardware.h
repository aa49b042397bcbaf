/* What this host really has. */
#pragma once

#include "base/error.h"

struct gpu {
    const char *model; /* as its maker writes it: NVIDIA H100 80GB HBM3 */
    const char *type;  /* as a job asks for it: h100 */
    const char *file;  /* or "" */
    uint64_t bus_address;
    uint32_t order; /* in which it was found */
};

/* Zeroed is empty. */
struct hardware {
    struct arena arena;
    uint32_t sockets, cores_per_socket,
        threads_per_core; /* of the CPUs that this process may use */
    uint64_t memory_mib;
    VEC(struct gpu) gpus; /* in the order of the PCI bus, which is how jobs number them */
};

/* A driver that is there but does not work is a warning: the host can still run other jobs. */
int hardware_inspect(struct hardware *hardware, struct warnings *warnings, struct error *err);
void hardware_free(struct hardware *hardware);

/* The parts of that, each of which adds the GPUs of one maker. `root` is "", or holds a copy of
 * sys/ and dev/. */
void hardware_find_nvidia(struct hardware *hardware, struct warnings *warnings);
void hardware_find_amd(struct hardware *hardware, const char *root);
/* Copies the strings. */
void hardware_add_gpu(struct hardware *hardware, const char *model, const char *file,
                      uint64_t bus_address);

static inline uint64_t pci_address(uint32_t domain, uint32_t bus, uint32_t device)
{
    return (uint64_t)domain << 16 | (bus & 0xff) << 8 | (device & 0xff);
}
