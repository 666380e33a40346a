/* PCI addresses, which are what identifies a GPU. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct pci_address {
    uint32_t domain;
    uint8_t bus;
    uint8_t device;
    uint8_t function;
};

/*
 * Reads "0000:01:00.0", nvidia-smi's "00000000:01:00.0", "01:00.0" or "01:00", in either case.
 * `ret_has_domain` may be NULL; a missing domain reads as 0. Fails with -EINVAL.
 */
int pci_parse(const char *text, struct pci_address *ret, bool *ret_has_domain);

/* Orders as lspci lists. */
int pci_compare(struct pci_address a, struct pci_address b);

static inline bool pci_equal(struct pci_address a, struct pci_address b)
{
    return pci_compare(a, b) == 0;
}

/* The full form, "0000:01:00.0". Use as `pci_text(address).text`. */
struct pci_text {
    char text[20];
};
struct pci_text pci_text(struct pci_address address);
