/* The stored form of what the monitor remembers. */
#include "supervisor/hardware/memory.h"

#include "lib/base/text.h"
#include "supervisor/hardware/card_indexes.h"

#define MEMORY_VERSION 1

static json_t *load_originals(const json_t *stored, const char *boot_id)
{
    json_t *originals_w = json_object();
    const char *address;
    json_t *watts;

    if (!text_same(json_get_text(stored, "boot_id"), boot_id))
        return originals_w;
    json_object_foreach(json_object_get(stored, "original_limits_w"), address, watts)
        if (json_number_value(watts) > 0)
            json_object_set(originals_w, address, watts);
    return originals_w;
}

void memory_load(struct memory *memory, const json_t *stored, bool simulated, const char *boot_id)
{
    memory->is_foreign = json_get_reading(stored, "version") > MEMORY_VERSION;
    if (memory->is_foreign)
        stored = NULL;

    json_t *real = card_indexes_load(json_object_get(stored, "cards"));
    json_t *simulation = card_indexes_load(json_object_get(stored, "simulated_cards"));
    memory->card_indexes = simulated ? simulation : real;
    memory->originals_w = load_originals(stored, boot_id);
    memory->document = json_pack("{s:i, s:o, s:o, s:o, s:o}", "version", MEMORY_VERSION, "cards",
                                 real, "simulated_cards", simulation, "boot_id", json_text(boot_id),
                                 "original_limits_w", memory->originals_w);
    memory->stored = json_deep_copy(memory->document);
}

const json_t *memory_take_change(struct memory *memory)
{
    if (memory->is_foreign || json_equal(memory->document, memory->stored))
        return NULL;
    json_decref(memory->stored);
    memory->stored = json_deep_copy(memory->document);
    return memory->stored;
}

json_t *memory_for_command(const json_t *stored)
{
    json_t *copy = json_deep_copy(stored);

    json_object_del(copy, "original_limits_w");
    return copy;
}

void memory_take_status(json_t *stored, const json_t *gpus, bool simulated)
{
    json_t *card_indexes = json_object();
    json_t *gpu;
    size_t i;

    json_array_foreach(gpus, i, gpu)
        json_object_set(card_indexes, json_get_text(gpu, "pci"), gpu);
    json_object_set_new(stored, simulated ? "simulated_cards" : "cards", card_indexes);
}

struct card_moves memory_moves(const json_t *stored, const struct rig *rig)
{
    CLEANUP(memory_clear) struct memory memory = {0};

    memory_load(&memory, stored, rig->simulated, NULL);
    return card_indexes_moves(memory.card_indexes, rig);
}

void memory_clear(struct memory *memory)
{
    json_decref(memory->document);
    json_decref(memory->stored);
    *memory = (struct memory){0};
}
