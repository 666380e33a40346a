/* The devices that `--gpus` names. */
#pragma once

#include "kernels/runtime/device.h"

/*
 * Allocates a choice for each, of which there is at least one. `list` holds PCI addresses, into
 * which `crunchbox compute` turns any list of cards, or CPU-type OpenCL devices like "cpu:0,cpu:2".
 * One that is named twice is used once.
 */
int gpu_list_resolve(const char *list, struct device_choice **ret, size_t *ret_count, char **error);
