/*
 * What one run hands to the next. Stored as
 *
 *   {"version": 1, "cards": ROSTER, "simulated_cards": ROSTER,
 *    "boot_id": TEXT, "original_limits_w": {ADDRESS: WATTS}}
 */
#pragma once

#include "supervisor/hardware/moves.h"
#include "supervisor/hardware/rig.h"

struct memory {
    json_t *card_indexes;
    json_t *originals_w; /* The power limit of each card from before we changed it. */
    bool is_foreign;     /* A later release stored it: it is neither read nor replaced. */
    json_t *document;    /* Owns the two above. */
    json_t *stored;
};

/*
 * `stored` may be NULL. A simulated rig has a roster of its own, so that trying one out cannot
 * renumber the real cards. Limits from another boot are dropped: the cards have forgotten them too.
 */
void memory_load(struct memory *memory, const json_t *stored, bool simulated, const char *boot_id);

/* The document, borrowed, if it has changed since it was loaded or last taken. Else NULL. */
const json_t *memory_take_change(struct memory *memory);

/* Allocates `stored`, which may be NULL, less the limits: a command must not restore them. */
json_t *memory_for_command(const json_t *stored);

/* Puts in `stored` the cards that a status document lists. */
void memory_take_status(json_t *stored, const json_t *gpus, bool simulated);

/* What has changed since `stored`, for a rig that was numbered from it. */
struct card_moves memory_moves(const json_t *stored, const struct rig *rig);

void memory_clear(struct memory *memory);
