/* A place as the owner sees it: one slot in one state, whoever is in it. */
#pragma once

#include "supervisor/slots/slot.h"

enum view_outlook {
    OUTLOOK_DONE,
    OUTLOOK_NO_WORK, /* Waiting, idle, quarantined or stuck. */
    OUTLOOK_WORKING,
};

json_t *view_to_json(const struct place *place, uint64_t now_usec);

/* The few of those members that say who works where, and how fast. */
json_t *view_to_readings(const struct place *place, uint64_t now_usec);

/* Whether its fallback has it, or is about to. */
bool view_is_lent(const struct place *place);

/* Whether it is done, or advancing with nothing the matter. */
bool view_is_healthy(const struct place *place, uint64_t now_usec);

enum view_outlook view_outlook(const struct place *place);
