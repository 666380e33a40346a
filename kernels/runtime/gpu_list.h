/* The cards that `--gpus` names. */
#pragma once

#include "base/pci.h"

/*
 * The address of the one card in `list`, which is as in a profile. It asks the probe unless the ID
 * is a whole PCI address, so an index means what `crunchbox probe` shows. Several cards are
 * refused.
 */
int gpu_list_resolve(const char *list, struct pci_address *ret, char **error);
