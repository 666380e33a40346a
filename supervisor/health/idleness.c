/* Finding idle cards. */
#include "supervisor/health/idleness.h"

#include "lib/base/alloc.h"
#include "supervisor/health/slot_status.h"

/* Programs have phases of some minutes on the CPU alone. */
#define NO_LOAD_USEC (10 * USEC_PER_MIN)

struct census {
    bool has_gpu_slots;
    bool has_work; /* Some slot is not done. */
    bool has_long_run;
};

/* Of the slots on `card`, or with NULL of all. */
static struct census count_slots(const struct slots *slots, const struct card *card,
                                 uint64_t now_usec)
{
    struct census census = {0};

    for (size_t i = 0; i < slots->count; i++) {
        const struct slot *slot = slots->items[i];

        if (card && !(slot->has_gpu && pci_equal(slot->gpu, card->plan.pci)))
            continue;
        census.has_gpu_slots |= slot->has_gpu;
        census.has_work |= slot_status_outlook(slot) != OUTLOOK_DONE;
        SLOT_FOREACH_INSTANCE(instance, slot)
            census.has_long_run |= instance->launch->has_gpu &&
                                   instance->state.phase == TASK_RUNNING &&
                                   now_usec >= instance->state.since_usec + NO_LOAD_USEC;
    }
    return census;
}

static char *find_reason(const struct card *card, const struct slots *slots, uint64_t now_usec)
{
    struct census own = count_slots(slots, card, now_usec);

    if (!own.has_work)
        return xasprintf("%s; give it work, or set \"enabled = no\" in [gpu %u]",
                         own.has_gpu_slots ? "its job is done" : "no job uses it", card->index);
    if (own.has_long_run && now_usec >= card->busy_usec + NO_LOAD_USEC)
        return xasprintf("it has shown no load for %s, though a task runs on it; see in that "
                         "slot's log whether the program has found the card",
                         duration_text(NO_LOAD_USEC).text);
    return NULL;
}

bool idleness_describe(const struct cards *cards, const struct slots *slots, json_t *gpus,
                       uint64_t now_usec)
{
    struct census all = count_slots(slots, NULL, now_usec);
    bool is_any = false;
    json_t *gpu;
    size_t i;

    json_array_foreach(gpus, i, gpu) {
        const struct card *card = cards_find_described(cards, gpu);
        bool should_work = all.has_gpu_slots && all.has_work && card_state(card) == CARD_OK;
        CLEANUP(freep) char *reason = should_work ? find_reason(card, slots, now_usec) : NULL;

        json_object_set_new(gpu, "idle_reason", json_text(reason));
        is_any |= reason != NULL;
    }
    return is_any;
}
