/* The parts of a device's identity that CUDA and OpenCL share. */
#include "lib/drivers/identity.h"

#include <stdio.h>
#include <string.h>

void identity_set_uuid(struct device_identity *identity, const unsigned char bytes[16])
{
    static const unsigned char none[16];
    char *end = identity->uuid;

    *end = '\0';
    if (memcmp(bytes, none, sizeof(none)) == 0)
        return;
    if (identity->vendor_id == PCI_VENDOR_ID_NVIDIA)
        end = stpcpy(end, "GPU-");
    for (size_t i = 0; i < sizeof(none); i++) {
        bool starts_group = i == 4 || i == 6 || i == 8 || i == 10;

        end += sprintf(end, "%s%02x", starts_group ? "-" : "", bytes[i]);
    }
}

bool identity_is_at(const struct device_identity *identity, struct pci_address address)
{
    if (!identity->has_pci_domain)
        address.domain = 0;
    return identity->has_pci && pci_equal(identity->pci, address);
}
