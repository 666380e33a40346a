/* Loading the CUDA driver, and listing its cards. */
#include "lib/drivers/cuda.h"

#include <errno.h>
#include <string.h>

#include "lib/base/alloc.h"
#include "lib/base/file.h"
#include "lib/base/log.h"
#include "lib/drivers/loader.h"

#define SYMBOL(member, name) LOADER_SYMBOL(struct cuda, member, name)

/* A suffix is part of the signature: NVIDIA's header hides it behind a macro. */
static const struct loader_symbol symbols[] = {
    SYMBOL(init, "cuInit"),
    SYMBOL(driver_version, "cuDriverGetVersion"),
    SYMBOL(error_string, "cuGetErrorString"),
    SYMBOL(device_count, "cuDeviceGetCount"),
    SYMBOL(device_get, "cuDeviceGet"),
    SYMBOL(device_name, "cuDeviceGetName"),
    SYMBOL(device_uuid, "cuDeviceGetUuid"),
    SYMBOL(device_bus_id, "cuDeviceGetPCIBusId"),
    SYMBOL(device_memory, "cuDeviceTotalMem_v2"),
    SYMBOL(device_attribute, "cuDeviceGetAttribute"),
    SYMBOL(context_set_flags, "cuDevicePrimaryCtxSetFlags_v2"),
    SYMBOL(context_retain, "cuDevicePrimaryCtxRetain"),
    SYMBOL(context_release, "cuDevicePrimaryCtxRelease_v2"),
    SYMBOL(context_set_current, "cuCtxSetCurrent"),
    SYMBOL(module_load, "cuModuleLoadData"),
    SYMBOL(module_unload, "cuModuleUnload"),
    SYMBOL(module_function, "cuModuleGetFunction"),
    SYMBOL(allocate, "cuMemAlloc_v2"),
    SYMBOL(free, "cuMemFree_v2"),
    SYMBOL(copy_to_device, "cuMemcpyHtoD_v2"),
    SYMBOL(copy_to_host, "cuMemcpyDtoH_v2"),
    SYMBOL(launch, "cuLaunchKernel"),
    SYMBOL(stream_query, "cuStreamQuery"),
    {0},
};

int cuda_check(const struct cuda *cuda, int result, const char *action, char **error)
{
    const char *reason = NULL;

    if (result == 0)
        return 0;
    if (result == CUDA_RESULT_STUB_LIBRARY)
        reason = "the libcuda.so.1 that was loaded is the toolkit's stub, not a driver; install "
                 "NVIDIA's driver, and take the \"stubs\" folder out of LD_LIBRARY_PATH";
    else if (result == CUDA_RESULT_SYSTEM_DRIVER_MISMATCH)
        reason = "the driver's library and its kernel module are of different versions; reboot "
                 "to finish the driver's update";
    else if (cuda->error_string(result, &reason) != 0 || !reason)
        reason = "the driver gives no reason";
    return fail(error, -EIO, "CUDA cannot %s (error %d): %s", action, result, reason);
}

int cuda_load(struct cuda *ret, char **error)
{
    static const char *const files[] = {"libcuda.so.1", NULL};
    struct cuda cuda;

    int r = loader_open(files, symbols, &cuda, error);
    if (r == -ENOENT)
        return fail(error, r, "CUDA needs NVIDIA's driver, and libcuda.so.1 is not installed");
    if (r < 0)
        return r;

    int result = cuda.init(0);
    if (result == CUDA_RESULT_NO_DEVICE)
        return fail(error, -ENODEV, "CUDA sees no card");
    /* The driver's own words are "unknown error". */
    if (result == CUDA_RESULT_UNKNOWN)
        return fail(error, -EIO,
                    "CUDA cannot start (error %d); check that the module nvidia-uvm is loaded, and "
                    "that this user may open /dev/nvidia-uvm",
                    result);
    r = cuda_check(&cuda, result, "start", error);
    if (r < 0)
        return r;
    *ret = cuda;
    return 0;
}

static int attribute(const struct cuda *cuda, int handle, enum cuda_attribute which)
{
    int value = 0;

    return cuda->device_attribute(&value, which, handle) == 0 ? value : 0;
}

/* CUDA tells only its own version, which many drivers share. */
static void name_driver(const struct cuda *cuda, struct device_identity *identity)
{
    CLEANUP(freep) char *module = NULL;
    int version = 0;

    cuda->driver_version(&version);
    if (file_read("/sys/module/nvidia/version", 4096, &module, NULL) == 0)
        module[strcspn(module, "\n")] = '\0';
    snprintf(identity->driver, sizeof(identity->driver), "%s%sCUDA %d.%d", module ?: "",
             module ? ", " : "", version / 1000, version % 1000 / 10);
}

static bool describe(const struct cuda *cuda, int ordinal, struct cuda_device *ret)
{
    struct device_identity identity = {.type = DEVICE_TYPE_GPU, .vendor_id = PCI_VENDOR_ID_NVIDIA};
    unsigned char uuid[16];
    char bus_id[32] = "";
    size_t memory_bytes;
    int handle;

    if (cuda->device_get(&handle, ordinal) != 0 ||
        cuda->device_name(identity.name, sizeof(identity.name) - 1, handle) != 0)
        return false;
    if (cuda->device_bus_id(bus_id, sizeof(bus_id) - 1, handle) == 0)
        identity.has_pci = pci_parse(bus_id, &identity.pci, &identity.has_pci_domain) == 0;
    if (cuda->device_uuid(uuid, handle) == 0)
        identity_set_uuid(&identity, uuid);
    if (cuda->device_memory(&memory_bytes, handle) == 0)
        identity.memory_bytes = memory_bytes;
    name_driver(cuda, &identity);
    identity.compute_units = (unsigned)attribute(cuda, handle, CUDA_ATTRIBUTE_MULTIPROCESSOR_COUNT);

    *ret = (struct cuda_device){
        .identity = identity,
        .handle = handle,
        .architecture = 10 * attribute(cuda, handle, CUDA_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                        attribute(cuda, handle, CUDA_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
    };
    return true;
}

int cuda_list(const struct cuda *cuda, struct cuda_device **ret, size_t *ret_count, char **error)
{
    struct cuda_device *devices = NULL;
    size_t count = 0;
    int n_ordinals;

    int r = cuda_check(cuda, cuda->device_count(&n_ordinals), "count its cards", error);
    if (r < 0)
        return r;
    for (int ordinal = 0; ordinal < n_ordinals; ordinal++) {
        struct cuda_device device;

        if (describe(cuda, ordinal, &device))
            *ARRAY_APPEND(devices, count) = device;
    }
    *ret = devices;
    *ret_count = count;
    return 0;
}
