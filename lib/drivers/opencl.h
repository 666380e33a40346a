/*
 * The part of OpenCL 1.2 that we call, through the ICD loader.
 * Any call may hang on a sick card: never make one in the supervisor.
 */
#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include "lib/drivers/identity.h"

struct opencl {
    __typeof__(clGetPlatformIDs) *platform_ids;
    __typeof__(clGetPlatformInfo) *platform_info;
    __typeof__(clGetDeviceIDs) *device_ids;
    __typeof__(clGetDeviceInfo) *device_info;
    __typeof__(clCreateContext) *create_context;
    __typeof__(clReleaseContext) *release_context;
    __typeof__(clCreateCommandQueue) *create_queue;
    __typeof__(clReleaseCommandQueue) *release_queue;
    __typeof__(clCreateProgramWithSource) *create_program;
    __typeof__(clCreateProgramWithBinary) *load_program;
    __typeof__(clGetProgramInfo) *program_info;
    __typeof__(clBuildProgram) *build_program;
    __typeof__(clGetProgramBuildInfo) *build_info;
    __typeof__(clReleaseProgram) *release_program;
    __typeof__(clCreateKernel) *create_kernel;
    __typeof__(clSetKernelArg) *set_argument;
    __typeof__(clReleaseKernel) *release_kernel;
    __typeof__(clCreateBuffer) *create_buffer;
    __typeof__(clReleaseMemObject) *release_buffer;
    __typeof__(clEnqueueWriteBuffer) *write_buffer;
    __typeof__(clEnqueueReadBuffer) *read_buffer;
    __typeof__(clEnqueueNDRangeKernel) *launch;
    __typeof__(clFlush) *flush;
    __typeof__(clGetEventInfo) *event_info;
    __typeof__(clReleaseEvent) *release_event;
};

struct opencl_device {
    struct device_identity identity;
    cl_platform_id platform;
    cl_device_id handle;
    char platform_name[128];
};

/* Fails with -ENOENT if the ICD loader is not installed, and otherwise if it is broken. */
int opencl_load(struct opencl *ret, char **error);

/*
 * Allocates the list of every platform's devices, which is empty where there is no platform. One
 * that does not answer is left out. Two platforms may list the same card.
 */
int opencl_list(const struct opencl *opencl, struct opencl_device **ret, size_t *ret_count,
                char **error);

/* Turns a status into 0, or into -EIO and "OpenCL cannot ACTION: why". */
int opencl_check(cl_int status, const char *action, char **error);
