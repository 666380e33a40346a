/*
 * Which card each index means. A roster is JSON, because it is stored: an object whose keys are
 * addresses, and whose values have "index", and what was last known of the card. Pure.
 */
#pragma once

#include "hardware/rig.h"

/* Allocates a roster from the sound entries of `stored`, which may be anything. */
json_t *roster_load(const json_t *stored);

/*
 * Gives the rig's cards their indexes, enrolling new ones at the lowest that are free, and adds to
 * the rig, as absent, each card that it lacks.
 */
void roster_apply(json_t *roster, struct rig *rig);
