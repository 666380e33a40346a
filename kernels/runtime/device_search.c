/* Which of an API's devices a choice means. Pure. */
#include <errno.h>

#include "kernels/runtime/device_api.h"
#include "lib/base/log.h"

static bool comes_first(const struct device_identity *a, const struct device_identity *b)
{
    if (a->type != b->type)
        return a->type == DEVICE_TYPE_GPU;
    if (a->has_pci != b->has_pci)
        return a->has_pci;
    return a->has_pci && pci_compare(a->pci, b->pci) < 0;
}

static bool is_better(struct device_search *search, const struct device_identity *identity)
{
    const struct device_identity *found = search->found;

    switch (search->choice->rule) {
    case CHOOSE_CARD:
        if (identity->type == DEVICE_TYPE_CPU || !identity_is_at(identity, search->choice->pci))
            return false;
        if (found && found->has_pci_domain)
            return false;
        /* Two that give no domain may be two cards, in different domains. */
        search->ambiguous = found && !identity->has_pci_domain;
        return true;
    case CHOOSE_FIRST:
        return identity->type != DEVICE_TYPE_OTHER && (!found || comes_first(identity, found));
    case CHOOSE_CPU:
        return identity->type == DEVICE_TYPE_CPU &&
               search->n_cpu_devices++ == search->choice->cpu_number;
    }
    return false;
}

void device_search_offer(struct device_search *search, const struct device_identity *identity,
                         size_t index)
{
    if (!is_better(search, identity))
        return;
    search->found = identity;
    search->index = index;
}

int device_search_end(const struct device_search *search, const char *api_name, char **error)
{
    struct pci_text address = pci_text(search->choice->pci);

    if (search->ambiguous)
        return fail(error, -ENODEV,
                    "%s lists several cards that could be %s, without their PCI domains; update "
                    "their driver",
                    api_name, address.text);
    if (search->found)
        return 0;
    switch (search->choice->rule) {
    case CHOOSE_CARD:
        return fail(error, -ENODEV, "%s sees no card at %s; check the card and its %s driver",
                    api_name, address.text, api_name);
    case CHOOSE_FIRST:
        return fail(error, -ENODEV, "%s sees no device; install a driver for it", api_name);
    case CHOOSE_CPU:
        break;
    }
    if (search->n_cpu_devices > 0)
        return fail(error, -ENODEV, "%s sees no cpu:%u; its CPU-type devices end at cpu:%u",
                    api_name, search->choice->cpu_number, search->n_cpu_devices - 1);
    return fail(error, -ENODEV,
                "%s sees no CPU-type device; give the job a card, or install pocl-opencl-icd",
                api_name);
}
