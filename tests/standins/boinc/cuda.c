/*
 * As much of libcuda.so as the BOINC client needs to find cards: one for each entry of
 * CUDA_VISIBLE_DEVICES.
 */
#include <stdio.h>
#include <stdlib.h>

#pragma GCC diagnostic ignored "-Wmissing-prototypes"

#define MEMORY_BYTES ((size_t)2 << 30)

static int count_cards(void)
{
    const char *list = getenv("CUDA_VISIBLE_DEVICES");
    int count = list && *list && *list != '-';

    for (; count > 0 && *list; list++)
        count += *list == ',';
    return count;
}

int cuInit(unsigned flags)
{
    return count_cards() > 0 ? 0 : 100;
}

int cuDriverGetVersion(int *version)
{
    *version = 12000;
    return 0;
}

int cuDeviceGetCount(int *count)
{
    *count = count_cards();
    return 0;
}

int cuDeviceGet(int *device, int ordinal)
{
    *device = ordinal;
    return 0;
}

int cuDeviceGetName(char *name, int size, int device)
{
    snprintf(name, (size_t)size, "Stand-in card");
    return 0;
}

int cuDeviceComputeCapability(int *major, int *minor, int device)
{
    *major = 8;
    *minor = 6;
    return 0;
}

int cuDeviceTotalMem(size_t *bytes, int device)
{
    *bytes = MEMORY_BYTES;
    return 0;
}

int cuDeviceGetAttribute(int *value, int attribute, int device)
{
    *value = 64;
    return 0;
}

int cuCtxCreate(void **context, unsigned flags, int device)
{
    *context = NULL;
    return 0;
}

int cuCtxDestroy(void *context)
{
    return 0;
}

int cuMemAlloc(void *address, size_t bytes)
{
    return 0;
}

int cuMemFree(unsigned address)
{
    return 0;
}

int cuMemGetInfo(size_t *free_bytes, size_t *total_bytes)
{
    *free_bytes = MEMORY_BYTES;
    *total_bytes = MEMORY_BYTES;
    return 0;
}
