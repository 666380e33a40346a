/* From GPU IDs to choices of device. */
#include "kernels/runtime/worker/gpu_list.h"

#include <errno.h>

#include "lib/base/alloc.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "supervisor/hardware/monitor.h"
#include "supervisor/profile/gpu_id.h"

#define CPU_PREFIX "cpu:"

struct choices {
    struct device_choice *items;
    size_t count;
};

/* One that is named twice is used once. */
static void add(struct choices *choices, struct device_choice choice)
{
    for (size_t i = 0; i < choices->count; i++)
        if (pci_equal(choices->items[i].pci, choice.pci) &&
            choices->items[i].cpu_number == choice.cpu_number)
            return;
    *ARRAY_APPEND(choices->items, choices->count) = choice;
}

static void add_card(struct choices *choices, struct pci_address pci)
{
    add(choices, (struct device_choice){.rule = CHOOSE_CARD, .pci = pci});
}

static int add_cpu_devices(struct choices *choices, const char *list, char **error)
{
    CLEANUP(freep) char *copy = xstrdup(list);
    char *rest = copy;

    for (char *word; (word = strtok_r(rest, ", ", &rest));) {
        const char *digits = text_after(word, CPU_PREFIX) ?: "";
        size_t length = strspn(digits, "0123456789");

        if (length == 0 || length > 4 || digits[length])
            return fail(error, -EINVAL, "name either cards, or CPU-type devices like cpu:0,cpu:1");
        add(choices, (struct device_choice){.rule = CHOOSE_CPU,
                                            .cpu_number = (unsigned)strtoul(digits, NULL, 10)});
    }
    return 0;
}

static bool names(const struct gpu_id *id, const struct gpu *gpu)
{
    return gpu_id_matches(id, gpu->index, gpu->pci, gpu->uuid);
}

static int add_listed(struct choices *choices, const struct rig *rig, const struct gpu_id *id,
                      char **error)
{
    const struct gpu *found = NULL;

    for (const struct gpu *gpu = rig->gpus; gpu < rig->gpus + rig->n_gpus; gpu++) {
        if (found && names(id, gpu))
            return fail(error, -EINVAL, "%s fits several cards; give more of it", id->text);
        found = names(id, gpu) ? gpu : found;
    }
    if (!found)
        return fail(error, -ENODEV,
                    "this rig has no such card as %s; \"crunchbox probe\" lists its cards",
                    id->text);
    add_card(choices, found->pci);
    return 0;
}

static void add_all_but(struct choices *choices, const struct rig *rig,
                        const struct gpu_choice *excepted)
{
    for (const struct gpu *gpu = rig->gpus; gpu < rig->gpus + rig->n_gpus; gpu++) {
        bool is_excepted = false;

        for (size_t i = 0; i < excepted->n_ids; i++)
            is_excepted |= names(&excepted->ids[i], gpu);
        if (!is_excepted && !gpu->absence)
            add_card(choices, gpu->pci);
    }
}

static int look_up(struct choices *choices, const struct gpu_choice *wanted, char **error)
{
    CLEANUP(rig_freep) struct rig *rig = NULL;

    int r = monitor_look_once(NULL, NULL, &rig, error);
    if (r == 0 && wanted->rule != GPUS_LISTED)
        add_all_but(choices, rig, wanted);
    for (size_t i = 0; r == 0 && wanted->rule == GPUS_LISTED && i < wanted->n_ids; i++)
        r = add_listed(choices, rig, &wanted->ids[i], error);
    if (r == 0 && choices->count == 0)
        return fail(error, -ENODEV,
                    "this rig has no such card; \"crunchbox probe\" lists its cards");
    return r;
}

static int add_cards(struct choices *choices, const char *list, char **error)
{
    struct gpu_choice wanted;

    int r = gpu_choice_parse(list, &wanted, error);
    if (r < 0)
        return r;

    CLEANUP(freep) struct gpu_id *ids = wanted.ids;
    bool needs_probe = wanted.rule != GPUS_LISTED;
    if (wanted.rule == GPUS_NONE)
        return fail(error, -EINVAL, "that is no card; give an index, a PCI address or a UUID");
    for (size_t i = 0; i < wanted.n_ids; i++)
        needs_probe |= ids[i].kind != GPU_ID_PCI || !ids[i].has_domain;
    if (needs_probe)
        return look_up(choices, &wanted, error);
    for (size_t i = 0; i < wanted.n_ids; i++)
        add_card(choices, ids[i].pci);
    return 0;
}

int gpu_list_resolve(const char *list, struct device_choice **ret, size_t *ret_count, char **error)
{
    CLEANUP(freep) char *fault = NULL;
    struct choices choices = {0};

    int r = strstr(list, CPU_PREFIX) ? add_cpu_devices(&choices, list, &fault)
                                     : add_cards(&choices, list, &fault);
    if (r < 0) {
        free(choices.items);
        return fail(error, r, "--gpus \"%s\": %s", list, fault);
    }
    *ret = choices.items;
    *ret_count = choices.count;
    return 0;
}
