/* The little of NVIDIA's management library that Berth uses. It comes with the driver and is loaded
 * at run time, so building needs no CUDA. tools/check-nvml holds this against NVIDIA's header. */
#pragma once

enum {
    NVML_OK = 0,
    NVML_NAME_BYTES = 96,
    NVML_MIG_ON = 1,
    NVML_LINK_UP = 1,
    NVML_LINK_TO_SWITCH = 2,
    NVML_MOST_LINKS = 18,
};

struct nvml_device;

struct nvml_pci {
    char legacy_text[16];
    unsigned domain, bus, device, device_id, subsystem_id;
    char text[32];
};

/* X(member, symbol, parameters). Each returns NVML_OK, or a code for nvmlErrorString(). */
#define NVML_FUNCTIONS(X)                                                                          \
    X(init, nvmlInit_v2, (void))                                                                   \
    X(shutdown, nvmlShutdown, (void))                                                              \
    X(count, nvmlDeviceGetCount_v2, (unsigned *))                                                  \
    X(device, nvmlDeviceGetHandleByIndex_v2, (unsigned, struct nvml_device **))                    \
    X(name, nvmlDeviceGetName, (struct nvml_device *, char *, unsigned))                           \
    X(minor_number, nvmlDeviceGetMinorNumber, (struct nvml_device *, unsigned *))                  \
    X(pci, nvmlDeviceGetPciInfo_v3, (struct nvml_device *, struct nvml_pci *))                     \
    X(mig_mode, nvmlDeviceGetMigMode, (struct nvml_device *, unsigned *, unsigned *))

/* The same, for those that an older driver lacks. */
#define NVML_LINK_FUNCTIONS(X)                                                                     \
    X(link_state, nvmlDeviceGetNvLinkState, (struct nvml_device *, unsigned, unsigned *))          \
    X(link_end_type, nvmlDeviceGetNvLinkRemoteDeviceType,                                          \
      (struct nvml_device *, unsigned, unsigned *))                                                \
    X(link_end_pci, nvmlDeviceGetNvLinkRemotePciInfo_v2,                                           \
      (struct nvml_device *, unsigned, struct nvml_pci *))
