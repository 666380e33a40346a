/*
 * The part of the CUDA driver API that we call, declared here so that building needs no toolkit.
 * Any call may hang on a sick card: never make one in the supervisor.
 */
#pragma once

#include <stddef.h>

#include "lib/drivers/identity.h"

#define CUDA_CTX_SCHED_BLOCKING_SYNC 0x04

enum {
    CUDA_RESULT_STUB_LIBRARY = 34,
    CUDA_RESULT_NO_DEVICE = 100,
    CUDA_RESULT_NOT_READY = 600,
    CUDA_RESULT_SYSTEM_DRIVER_MISMATCH = 803,
    CUDA_RESULT_UNKNOWN = 999,
};

enum cuda_attribute {
    CUDA_ATTRIBUTE_MULTIPROCESSOR_COUNT = 16,
    CUDA_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR = 75,
    CUDA_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR = 76,
};

/* An address in a card's memory. */
typedef unsigned long long cuda_pointer;

/* Each returns 0 or a CUresult. Contexts, modules, functions and streams are opaque. */
struct cuda {
    int (*init)(unsigned flags);
    int (*driver_version)(int *ret); /* 12040 for 12.4. */
    int (*error_string)(int result, const char **ret);
    int (*device_count)(int *ret);
    int (*device_get)(int *ret, int ordinal);
    int (*device_name)(char *ret, int size, int device);
    int (*device_uuid)(unsigned char ret[16], int device);
    int (*device_bus_id)(char *ret, int size, int device);
    int (*device_memory)(size_t *ret, int device);
    int (*device_attribute)(int *ret, enum cuda_attribute attribute, int device);
    int (*context_set_flags)(int device, unsigned flags);
    int (*context_retain)(void **ret, int device);
    int (*context_release)(int device);
    int (*context_set_current)(void *context);
    int (*module_load)(void **ret, const void *image);
    int (*module_unload)(void *module);
    int (*module_function)(void **ret, void *module, const char *name);
    int (*allocate)(cuda_pointer *ret, size_t size);
    int (*free)(cuda_pointer address);
    int (*copy_to_device)(cuda_pointer to, const void *from, size_t size);
    int (*copy_to_host)(void *to, cuda_pointer from, size_t size);
    int (*launch)(void *function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                  unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                  void *stream, void **arguments, void **extra);
    int (*stream_query)(void *stream);
};

struct cuda_device {
    struct device_identity identity;
    int handle;
    int architecture; /* 86 for sm_86. */
};

/*
 * Loads and starts the driver. Fails with -ENOENT if it is not installed, -ENODEV if it sees no
 * card, and otherwise if it is broken.
 */
int cuda_load(struct cuda *ret, char **error);

/* Allocates the list of cards that this process may see. One that does not answer is left out. */
int cuda_list(const struct cuda *cuda, struct cuda_device **ret, size_t *ret_count, char **error);

/* Turns a CUresult into 0, or into -EIO and "CUDA cannot ACTION: why". */
int cuda_check(const struct cuda *cuda, int result, const char *action, char **error);
