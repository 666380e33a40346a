/* PCI addresses. */
#include "lib/base/pci.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool scan_hex(const char **cursor, unsigned long max, unsigned long *ret)
{
    size_t digits = strspn(*cursor, "0123456789abcdefABCDEF");

    if (digits == 0 || digits > 8)
        return false;
    *ret = strtoul(*cursor, NULL, 16);
    *cursor += digits;
    return *ret <= max;
}

int pci_parse(const char *text, struct pci_address *ret, bool *ret_has_domain)
{
    bool has_domain = strchr(text, ':') != strrchr(text, ':');
    unsigned long domain = 0;
    unsigned long bus;
    unsigned long device;
    unsigned long function = 0;

    if (has_domain && (!scan_hex(&text, UINT32_MAX, &domain) || *text++ != ':'))
        return -EINVAL;
    if (!scan_hex(&text, 0xff, &bus) || *text++ != ':' || !scan_hex(&text, 0x1f, &device))
        return -EINVAL;
    if (*text && (*text++ != '.' || !scan_hex(&text, 7, &function) || *text))
        return -EINVAL;

    *ret = (struct pci_address){domain, bus, device, function};
    if (ret_has_domain)
        *ret_has_domain = has_domain;
    return 0;
}

static uint64_t as_number(struct pci_address address)
{
    return (uint64_t)address.domain << 24 | (uint64_t)address.bus << 16 |
           (uint64_t)address.device << 8 | address.function;
}

int pci_compare(struct pci_address a, struct pci_address b)
{
    return (as_number(a) > as_number(b)) - (as_number(a) < as_number(b));
}

struct pci_text pci_text(struct pci_address address)
{
    struct pci_text result;

    snprintf(result.text, sizeof(result.text), "%04x:%02x:%02x.%x", address.domain, address.bus,
             address.device, address.function);
    return result;
}
