/* NVIDIA's GPUs, by NVML. */
#include <dlfcn.h>

#include "hardware/hardware.h"
#include "hardware/nvml.h"

#define LIBRARY "libnvidia-ml.so.1"
/* A host's NVSwitches are one fabric, and the newer ones have no bus address. */
#define FABRIC UINT64_MAX

struct nvml {
/* NOLINTNEXTLINE(bugprone-macro-parentheses): these are declarators */
#define DECLARE(member, symbol, parameters) unsigned(*member) parameters;
    NVML_FUNCTIONS(DECLARE)
    NVML_LINK_FUNCTIONS(DECLARE)
    const char *(*describe)(unsigned code);
};

static void *find(void *library, const char *symbol, const char **missing)
{
    void *function = dlsym(library, symbol);
    if (!function)
        *missing = symbol;
    return function;
}

/* Returns a function that the library lacks, or NULL. */
static const char *nvml_bind(struct nvml *nvml, void *library)
{
    const char *missing = NULL;
#define BIND(member, symbol, parameters) nvml->member = find(library, #symbol, &missing);
    NVML_FUNCTIONS(BIND)
#define BIND_IF_THERE(member, symbol, parameters) nvml->member = dlsym(library, #symbol);
    NVML_LINK_FUNCTIONS(BIND_IF_THERE)
    nvml->describe = find(library, "nvmlErrorString", &missing);
    return missing;
}

static void add_links(struct hardware *hardware, const struct nvml *nvml,
                      struct nvml_device *device, uint64_t bus_address)
{
    struct wire to_fabric = {bus_address, FABRIC, 0};
    for (unsigned link = 0; nvml->link_state && link < NVML_MOST_LINKS; link++) {
        unsigned state, type;
        struct nvml_pci end;
        if (nvml->link_state(device, link, &state) != NVML_OK || state != NVML_LINK_UP)
            continue;
        if (nvml->link_end_type && nvml->link_end_type(device, link, &type) == NVML_OK &&
            type == NVML_LINK_TO_SWITCH)
            to_fabric.strength++;
        else if (nvml->link_end_pci && nvml->link_end_pci(device, link, &end) == NVML_OK)
            vec_push(&hardware->wires,
                     (struct wire){bus_address, pci_address(end.domain, end.bus, end.device), 1});
    }
    if (to_fabric.strength)
        vec_push(&hardware->wires, to_fabric);
    hardware->link_kind = "nvlink";
}

static void add_device(struct hardware *hardware, const struct nvml *nvml, unsigned index,
                       struct warnings *warnings)
{
    struct nvml_device *device;
    char model[NVML_NAME_BYTES] = "";
    unsigned code = nvml->device(index, &device);
    if (code == NVML_OK)
        code = nvml->name(device, model, sizeof model - 1);
    if (code != NVML_OK) {
        warnings_add(warnings, "NVIDIA GPU %u is left out: %s", index, nvml->describe(code));
        return;
    }

    unsigned mode, next_mode, minor_number;
    if (nvml->mig_mode(device, &mode, &next_mode) == NVML_OK && mode == NVML_MIG_ON)
        warnings_add(warnings, "NVIDIA GPU %u is divided by MIG, and is scheduled as one GPU",
                     index);

    /* Virtual machines and WSL may tell neither. NVML's own order is then the best guide. */
    struct nvml_pci pci = {0};
    const char *file = "";
    if (nvml->pci(device, &pci) != NVML_OK)
        pci = (struct nvml_pci){0};
    if (nvml->minor_number(device, &minor_number) == NVML_OK)
        file = arena_printf(&hardware->arena, "/dev/nvidia%u", minor_number);
    uint64_t bus_address = pci_address(pci.domain, pci.bus, pci.device);
    hardware_add_gpu(hardware, model, file, bus_address);
    add_links(hardware, nvml, device, bus_address);
}

static void add_devices(struct hardware *hardware, const struct nvml *nvml,
                        struct warnings *warnings)
{
    unsigned count = 0, code = nvml->init();
    if (code == NVML_OK) {
        code = nvml->count(&count);
        for (unsigned i = 0; code == NVML_OK && i < count; i++)
            add_device(hardware, nvml, i, warnings);
        nvml->shutdown();
    }
    if (code != NVML_OK)
        warnings_add(warnings, "no NVIDIA GPU is used, because NVML says: %s",
                     nvml->describe(code));
}

void hardware_find_nvidia(struct hardware *hardware, struct warnings *warnings)
{
    void *library = dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    if (!library)
        return;
    struct nvml nvml;
    const char *missing = nvml_bind(&nvml, library);
    if (missing)
        warnings_add(warnings,
                     "no NVIDIA GPU is used, because " LIBRARY " has no %s: the driver "
                     "is too old",
                     missing);
    else
        add_devices(hardware, &nvml, warnings);
    dlclose(library);
}
