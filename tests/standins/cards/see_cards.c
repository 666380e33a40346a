/* A task that prints, as JSON, the address of each card that CUDA and OpenCL show it, in order. */
#include <stdio.h>

#include "lib/base/json.h"
#include "lib/drivers/cuda.h"
#include "lib/drivers/opencl.h"

static json_t *see_cuda(void)
{
    CLEANUP(freep) struct cuda_device *devices = NULL;
    json_t *addresses = json_array();
    struct cuda cuda;
    size_t count = 0;

    if (cuda_load(&cuda, NULL) == 0)
        cuda_list(&cuda, &devices, &count, NULL);
    for (size_t i = 0; i < count; i++)
        json_array_append_new(addresses, json_string(pci_text(devices[i].identity.pci).text));
    return addresses;
}

static json_t *see_opencl(void)
{
    CLEANUP(freep) struct opencl_device *devices = NULL;
    json_t *addresses = json_array();
    struct opencl opencl;
    size_t count = 0;

    if (opencl_load(&opencl, NULL) == 0)
        opencl_list(&opencl, &devices, &count, NULL);
    for (size_t i = 0; i < count; i++)
        json_array_append_new(addresses, json_string(pci_text(devices[i].identity.pci).text));
    return addresses;
}

int main(void)
{
    CLEANUP(json_decrefp) json_t *seen = json_object();

    json_object_set_new(seen, "cuda", see_cuda());
    json_object_set_new(seen, "opencl", see_opencl());
    json_print(seen);
    return EXIT_SUCCESS;
}
