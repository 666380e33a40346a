/* What a compute API says of one of its devices. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "lib/base/pci.h"

#define PCI_VENDOR_ID_AMD 0x1002
#define PCI_VENDOR_ID_NVIDIA 0x10de

enum device_type {
    DEVICE_TYPE_GPU,
    DEVICE_TYPE_CPU,
    DEVICE_TYPE_OTHER,
};

struct device_identity {
    char name[256];        /* The driver's bytes: make them printable before showing them. */
    char uuid[48];         /* As NVML writes it for NVIDIA's ("GPU-..."). Empty if unknown. */
    char driver[96];       /* Its version, as it gives it. Empty if unknown. */
    uint64_t memory_bytes; /* 0 if unknown. */
    unsigned compute_units;
    enum device_type type;
    uint32_t vendor_id; /* A card's PCI vendor. */
    struct pci_address pci;
    bool has_pci;
    bool has_pci_domain; /* Older OpenCL drivers give none, and it then reads as 0. */
};

/* Writes `uuid` from its bytes. `vendor_id` must be set. All zeros mean that there is none. */
void identity_set_uuid(struct device_identity *identity, const unsigned char bytes[16]);

/* Whether all that the driver gave of the device's address agrees with `address`. */
bool identity_is_at(const struct device_identity *identity, struct pci_address address);
