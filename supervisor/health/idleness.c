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
static struct census count_slots(const struct places *places, const struct card *card,
                                 uint64_t now_usec)
{
    struct census census = {0};

    for (size_t i = 0; i < places->count; i++) {
        const struct place *place = places->items[i];

        if (card && !(place->has_gpu && pci_equal(place->gpu, card->plan.pci)))
            continue;
        census.has_gpu_slots |= place->has_gpu;
        census.has_work |= view_outlook(place) != OUTLOOK_DONE;
        PLACE_FOREACH_TENANT(tenant, place)
            census.has_long_run |= tenant->launch->has_gpu && tenant->slot.state == SLOT_RUNNING &&
                                   now_usec >= tenant->slot.since_usec + NO_LOAD_USEC;
    }
    return census;
}

static char *find_reason(const struct card *card, const struct places *places, uint64_t now_usec)
{
    struct census own = count_slots(places, card, now_usec);

    if (!own.has_work)
        return xasprintf("%s; give it work, or set \"enabled = no\" in [gpu %u]",
                         own.has_gpu_slots ? "its job is done" : "no job uses it", card->index);
    if (own.has_long_run && now_usec >= card->busy_usec + NO_LOAD_USEC)
        return xasprintf("it has shown no load for %s, though a task runs on it; see in that "
                         "slot's log whether the program has found the card",
                         duration_text(NO_LOAD_USEC).text);
    return NULL;
}

bool idleness_describe(const struct cards *cards, const struct places *places, json_t *gpus,
                       uint64_t now_usec)
{
    struct census all = count_slots(places, NULL, now_usec);
    bool is_any = false;
    json_t *gpu;
    size_t i;

    json_array_foreach(gpus, i, gpu) {
        const struct card *card = cards_find_described(cards, gpu);
        bool should_work = all.has_gpu_slots && all.has_work && card_state(card) == CARD_OK;
        CLEANUP(freep) char *reason = should_work ? find_reason(card, places, now_usec) : NULL;

        json_object_set_new(gpu, "idle_reason", json_text(reason));
        is_any |= reason != NULL;
    }
    return is_any;
}
