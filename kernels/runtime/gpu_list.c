/* From GPU IDs to an address. */
#include "kernels/runtime/gpu_list.h"

#include <errno.h>

#include "base/log.h"
#include "hardware/monitor.h"
#include "profile/gpu_id.h"

static int refuse_several(char **error)
{
    return fail(error, -EINVAL,
                "that is several cards, but a unit runs on one; name one, or use a job to keep "
                "them all busy");
}

static bool is_chosen(const struct gpu_choice *choice, const struct gpu *gpu)
{
    bool is_listed = false;

    for (size_t i = 0; i < choice->n_ids; i++)
        is_listed |= gpu_id_matches(&choice->ids[i], gpu->index, gpu->pci, gpu->uuid);
    return is_listed == (choice->rule == GPUS_LISTED);
}

static int look_up(const struct gpu_choice *choice, struct pci_address *ret, char **error)
{
    CLEANUP(rig_freep) struct rig *rig = NULL;
    const struct gpu *found = NULL;

    int r = monitor_look_once(NULL, NULL, &rig, error);
    if (r < 0)
        return r;
    for (size_t i = 0; i < rig->n_gpus; i++) {
        if (!is_chosen(choice, &rig->gpus[i]))
            continue;
        if (found)
            return refuse_several(error);
        found = &rig->gpus[i];
    }
    if (!found)
        return fail(error, -ENODEV,
                    "this rig has no such card; \"crunchbox probe\" lists its cards");
    *ret = found->pci;
    return 0;
}

static int resolve(const char *list, struct pci_address *ret, char **error)
{
    struct gpu_choice choice;

    int r = gpu_choice_parse(list, &choice, error);
    if (r < 0)
        return r;

    CLEANUP(freep) struct gpu_id *ids = choice.ids;
    if (choice.rule == GPUS_NONE)
        return fail(error, -EINVAL, "that is no card; give an index, a PCI address or a UUID");
    if (choice.rule == GPUS_LISTED && choice.n_ids > 1)
        return refuse_several(error);
    if (choice.rule != GPUS_LISTED || ids->kind != GPU_ID_PCI || !ids->has_domain)
        return look_up(&choice, ret, error);
    *ret = ids->pci;
    return 0;
}

int gpu_list_resolve(const char *list, struct pci_address *ret, char **error)
{
    CLEANUP(freep) char *fault = NULL;

    int r = resolve(list, ret, &fault);
    return r < 0 ? fail(error, r, "--gpus \"%s\": %s", list, fault) : 0;
}
