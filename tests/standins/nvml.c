/* A stand-in for NVIDIA's libnvidia-ml.so.1. Its three GPUs come in neither the order of the bus
 * nor that of their files, and a fourth is lost. The last two have two links to each other, and the
 * first and last have three to a switch. With NVML_STANDIN_NO_DRIVER set, it does not start. */
#include <stdio.h>
#include <stdlib.h>

#include "hardware/nvml.h"

enum {
    NOT_SUPPORTED = 3,
    DRIVER_NOT_LOADED = 9,
    GPU_IS_LOST = 15,
    SWITCH = 0xff,
};

struct nvml_device {
    const char *name;
    unsigned bus, minor_number;
    unsigned link_ends[6]; /* the bus that each leads to, SWITCH, or 0 */
};

static struct nvml_device devices[] = {
    {"NVIDIA H100 80GB HBM3", 0xc1, 0, {SWITCH, SWITCH, SWITCH}},
    {"NVIDIA A100-SXM4-80GB", 0x41, 2, {0x18, 0, 0x18}},
    {"NVIDIA H100 80GB HBM3", 0x18, 1, {0x41, 0x41, SWITCH, SWITCH, SWITCH}},
};

#define DEVICE_COUNT (sizeof devices / sizeof devices[0])

/* NOLINTNEXTLINE(bugprone-macro-parentheses): these are declarators */
#define DECLARE(member, symbol, parameters) unsigned symbol parameters;
NVML_FUNCTIONS(DECLARE)
NVML_LINK_FUNCTIONS(DECLARE)
const char *nvmlErrorString(unsigned code);

const char *nvmlErrorString(unsigned code)
{
    return code == DRIVER_NOT_LOADED ? "Driver Not Loaded" : "GPU is lost";
}

unsigned nvmlInit_v2(void)
{
    return getenv("NVML_STANDIN_NO_DRIVER") ? DRIVER_NOT_LOADED : NVML_OK;
}

unsigned nvmlShutdown(void)
{
    return NVML_OK;
}

unsigned nvmlDeviceGetCount_v2(unsigned *count)
{
    *count = DEVICE_COUNT + 1;
    return NVML_OK;
}

unsigned nvmlDeviceGetHandleByIndex_v2(unsigned index, struct nvml_device **device)
{
    if (index >= DEVICE_COUNT)
        return GPU_IS_LOST;
    *device = &devices[index];
    return NVML_OK;
}

unsigned nvmlDeviceGetName(struct nvml_device *device, char *name, unsigned size)
{
    snprintf(name, size, "%s", device->name);
    return NVML_OK;
}

unsigned nvmlDeviceGetMinorNumber(struct nvml_device *device, unsigned *number)
{
    *number = device->minor_number;
    return NVML_OK;
}

unsigned nvmlDeviceGetPciInfo_v3(struct nvml_device *device, struct nvml_pci *pci)
{
    *pci = (struct nvml_pci){.bus = device->bus};
    return NVML_OK;
}

unsigned nvmlDeviceGetMigMode(struct nvml_device *device, unsigned *mode, unsigned *next_mode)
{
    (void)device;
    *mode = *next_mode = 0;
    return NOT_SUPPORTED;
}

unsigned nvmlDeviceGetNvLinkState(struct nvml_device *device, unsigned link, unsigned *state)
{
    if (link >= sizeof device->link_ends / sizeof device->link_ends[0])
        return NOT_SUPPORTED;
    *state = device->link_ends[link] ? NVML_LINK_UP : 0;
    return NVML_OK;
}

unsigned nvmlDeviceGetNvLinkRemoteDeviceType(struct nvml_device *device, unsigned link,
                                             unsigned *type)
{
    *type = device->link_ends[link] == SWITCH ? NVML_LINK_TO_SWITCH : 0;
    return NVML_OK;
}

unsigned nvmlDeviceGetNvLinkRemotePciInfo_v2(struct nvml_device *device, unsigned link,
                                             struct nvml_pci *pci)
{
    *pci = (struct nvml_pci){.bus = device->link_ends[link]};
    return device->link_ends[link] == SWITCH ? NOT_SUPPORTED : NVML_OK;
}
