/* NVIDIA's Xid errors, as the "events" of a report. */
#pragma once

#include "lib/base/json.h"
#include "lib/base/pci.h"

/* Adds one, unless the card has had the same lately: it may come by two ways, or in a flood. */
void xid_add(json_t *events, struct pci_address pci, unsigned xid);

/* Adds those that the kernel has logged since the last call, if we may read its log. */
void xid_read_kernel_log(json_t *events);
