/* The devices that `--gpus` names. */
#pragma once

#include "kernels/runtime/device.h"

/*
 * Allocates a choice for each, of which there is at least one. `list` is as in a profile, or names
 * CPU-type OpenCL devices like "cpu:0,cpu:2". It asks the probe unless every ID is a whole PCI
 * address, and counts in PCI order. `crunchbox compute` gives it addresses for the rig's indexes.
 */
int gpu_list_resolve(const char *list, struct device_choice **ret, size_t *ret_count, char **error);
