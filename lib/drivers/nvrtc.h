/* NVIDIA's run-time compiler, in any version from 11.8 to 13. */
#pragma once

#include <stddef.h>

/*
 * Compiles CUDA source for a card of `architecture` (86 for sm_86), into an allocated image that
 * the driver can load: a cubin, or PTX if no NVRTC that is installed knows the card's generation.
 * `driver_version` is as the driver gives it, such as 12040.
 *
 * It looks in the folder that CRUNCHBOX_NVRTC names, or else in the system's library path, in
 * /usr/local/cuda, and where `make setup` puts it. Fails with -ENOENT if none there suits, and with
 * -EINVAL and the compiler's words if the source is wrong.
 */
int nvrtc_compile(const char *source, int architecture, int driver_version, char **ret_image,
                  size_t *ret_size, char **error);

/* Allocates a text that names the compiler and the target that nvrtc_compile() would take. */
int nvrtc_name(int architecture, int driver_version, char **ret, char **error);
