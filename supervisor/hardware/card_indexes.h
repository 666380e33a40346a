/*
 * Which card each index means. A roster is JSON, because it is stored: an object whose keys are
 * addresses, and whose values have "index", and what was last known of the card. Pure.
 *
 * A card is known by its "serial" or "uuid", and by its address where neither can be compared.
 * "first" has those two of the card that the index was given to, while a replacement holds it.
 * "unidentified" marks a card that no driver has listed yet, which may turn out to be a known one.
 */
#pragma once

#include "supervisor/hardware/moves.h"
#include "supervisor/hardware/rig.h"

/* Allocates a roster from the sound entries of `stored`, which may be anything. */
json_t *roster_load(const json_t *stored);

/*
 * Gives the rig's cards their indexes, enrolling new ones at the lowest that are free, and adds to
 * the rig, as absent, each card that it lacks.
 */
void roster_apply(json_t *roster, struct rig *rig);

/* What has changed since `earlier`, for a rig that this roster or a later one was applied to. */
struct card_moves roster_moves(const json_t *earlier, const struct rig *rig);

/* Forgets the cards that are gone, in the rig too, and numbers the rest in PCI order. */
void roster_renumber(json_t *roster, struct rig *rig);
