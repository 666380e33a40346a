/* A slot as the owner sees it: one slot in one state, whoever is in it. */
#pragma once

#include "supervisor/slots/slot.h"

enum slot_status_outlook {
    OUTLOOK_DONE,
    OUTLOOK_NO_WORK, /* Waiting, idle, quarantined or stuck. */
    OUTLOOK_WORKING,
};

json_t *slot_status_to_json(const struct slot *slot, uint64_t now_usec);

/* The few of those members that say who works where, and how fast. */
json_t *slot_status_to_readings(const struct slot *slot, uint64_t now_usec);

/* Whether its fallback has it, or is about to. */
bool slot_status_is_lent(const struct slot *slot);

/* Whether it is done, or advancing with nothing the matter. */
bool slot_status_is_healthy(const struct slot *slot, uint64_t now_usec);

enum slot_status_outlook slot_status_outlook(const struct slot *slot);
