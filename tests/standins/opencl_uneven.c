/*
 * A layer for the ICD loader (OPENCL_LAYERS) that makes PoCL's devices unequal. Device N obeys the
 * file that STANDIN_UNEVEN names, with N after it, as that file is at each read from the device:
 *
 *   a number   the read takes that many milliseconds longer
 *   fail       it fails
 *   lie        it has a bit flipped, where Collatz keeps a sum
 */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define FLIPPED_BYTE 24

static cl_icd_dispatch below;
static cl_icd_dispatch own;

static unsigned number_of(cl_command_queue queue)
{
    cl_device_id all[16];
    cl_device_id device;
    cl_platform_id platform;
    cl_uint count = 0;

    below.clGetCommandQueueInfo(queue, CL_QUEUE_DEVICE, sizeof(void *), &device, NULL);
    below.clGetDeviceInfo(device, CL_DEVICE_PLATFORM, sizeof(void *), &platform, NULL);
    below.clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 16, all, &count);
    for (unsigned number = 0; number < count; number++)
        if (all[number] == device)
            return number;
    abort();
}

static cl_int read_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset,
                          size_t size, void *to, cl_uint n_events, const cl_event *events,
                          cl_event *event)
{
    char path[4096];
    char order[32] = "";

    snprintf(path, sizeof(path), "%s%u", getenv("STANDIN_UNEVEN"), number_of(queue));
    FILE *file = fopen(path, "r");
    if (file) {
        order[fread(order, 1, sizeof(order) - 1, file)] = '\0';
        fclose(file);
    }
    if (strcmp(order, "fail") == 0)
        return CL_OUT_OF_RESOURCES;
    usleep(1000 * (unsigned)strtoul(order, NULL, 10));

    cl_int status =
        below.clEnqueueReadBuffer(queue, buffer, blocks, offset, size, to, n_events, events, event);
    if (strcmp(order, "lie") == 0 && size > FLIPPED_BYTE)
        ((unsigned char *)to)[FLIPPED_BYTE] ^= 1;
    return status;
}

cl_int clGetLayerInfo(cl_layer_info param_name, size_t param_value_size, void *param_value,
                      size_t *param_value_size_ret)
{
    if (param_value)
        *(cl_layer_api_version *)param_value = CL_LAYER_API_VERSION_100;
    return param_name == CL_LAYER_API_VERSION ? CL_SUCCESS : CL_INVALID_VALUE;
}

cl_int clInitLayer(cl_uint num_entries, const cl_icd_dispatch *target_dispatch,
                   cl_uint *num_entries_ret, const cl_icd_dispatch **layer_dispatch_ret)
{
    memcpy(&below, target_dispatch, offsetof(cl_icd_dispatch, clEnqueueWriteBuffer));
    own.clEnqueueReadBuffer = read_buffer;
    *num_entries_ret = sizeof(own) / sizeof(void *);
    *layer_dispatch_ret = &own;
    return CL_SUCCESS;
}
