/* A stand-in for NVIDIA's libnvidia-ml.so.1. Its three GPUs come in neither the order of the bus
 * nor that of their files, and a fourth is lost. With NVML_STANDIN_NO_DRIVER set, it does not
 * start. */
#include <stdio.h>
#include <stdlib.h>

#include "hardware/nvml.h"

enum {
    NOT_SUPPORTED = 3,
    DRIVER_NOT_LOADED = 9,
    GPU_IS_LOST = 15,
};

struct nvml_device {
    const char *name;
    unsigned bus, minor_number;
};

static struct nvml_device devices[] = {
    {"NVIDIA H100 80GB HBM3", 0xc1, 0},
    {"NVIDIA A100-SXM4-80GB", 0x41, 2},
    {"NVIDIA H100 80GB HBM3", 0x18, 1},
};

#define DEVICE_COUNT (sizeof devices / sizeof devices[0])

/* NOLINTNEXTLINE(bugprone-macro-parentheses): these are declarators */
#define DECLARE(member, symbol, parameters) unsigned symbol parameters;
NVML_FUNCTIONS(DECLARE)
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
