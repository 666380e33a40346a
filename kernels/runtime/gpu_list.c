/* From a GPU ID to an address. */
#include "kernels/runtime/gpu_list.h"

#include <errno.h>
#include <strings.h>

#include "base/alloc.h"
#include "base/log.h"
#include "base/text.h"
#include "hardware/monitor.h"

#define SEPARATORS ", \t"

static bool names(const char *id, const struct gpu *gpu)
{
    CLEANUP(freep) char *index = xasprintf("%u", gpu->index);
    struct pci_address address;

    if (pci_parse(id, &address, NULL) == 0) {
        address.domain = gpu->pci.domain;
        return pci_equal(address, gpu->pci);
    }
    return text_equal(id, index) || strcasecmp(id, "all") == 0 ||
           (gpu->uuid && strcasecmp(id, gpu->uuid) == 0);
}

static int refuse_several(const char *list, char **error)
{
    return fail(error, -EINVAL,
                "--gpus %s names several cards, but a unit runs on one; name one, or use a job "
                "to keep them all busy",
                list);
}

static int look_up(const char *id, struct pci_address *ret, char **error)
{
    CLEANUP(rig_freep) struct rig *rig = NULL;
    const struct gpu *found = NULL;

    int r = monitor_look_once(NULL, NULL, &rig, error);
    if (r < 0)
        return r;
    for (size_t i = 0; i < rig->n_gpus; i++) {
        if (!names(id, &rig->gpus[i]))
            continue;
        if (found)
            return refuse_several(id, error);
        found = &rig->gpus[i];
    }
    if (!found)
        return fail(error, -ENODEV,
                    "this rig has no GPU \"%s\"; \"crunchbox probe\" lists its cards", id);
    *ret = found->pci;
    return 0;
}

int gpu_list_resolve(const char *list, struct pci_address *ret, char **error)
{
    CLEANUP(freep) char *copy = xstrdup(list);
    char *rest = NULL;
    const char *id = strtok_r(copy, SEPARATORS, &rest);
    struct pci_address address;
    bool has_domain;

    if (!id)
        return fail(error, -EINVAL, "--gpus names no card; give an index, PCI address or UUID");
    if (strtok_r(NULL, SEPARATORS, &rest))
        return refuse_several(list, error);
    if (pci_parse(id, &address, &has_domain) < 0 || !has_domain)
        return look_up(id, ret, error);
    *ret = address;
    return 0;
}
