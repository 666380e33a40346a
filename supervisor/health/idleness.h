/* Cards that do nothing, though no slot has anything to complain of. */
#pragma once

#include "supervisor/health/cards.h"
#include "supervisor/slots/slot.h"

/*
 * Sets "idle_reason" in each of the status document's cards, and returns whether any has one. A
 * profile that uses no card, or that has finished, leaves none idle.
 */
bool idleness_describe(const struct cards *cards, const struct slots *slots, json_t *gpus,
                       uint64_t now_usec);
