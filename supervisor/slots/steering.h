/* Working out what each job in each slot should be doing now, and telling it. */
#pragma once

#include "supervisor/health/cards.h"
#include "supervisor/kinds/kernel/reservation.h"
#include "supervisor/slots/continuity.h"
#include "supervisor/slots/service.h"
#include "supervisor/slots/slot.h"

struct steering {
    struct places *places;
    const struct cards *cards;
    const struct attendant *attendants;
    const struct booking *booking;
    struct continuity *continuity;
    const json_t *orders;
    struct journal *journal;
    bool is_stopping;
    uint64_t now_usec;
};

/* May be called at any time: it does nothing where all is as it should be. */
void steering_run(const struct steering *steering);

/*
 * Tries again now whatever waits on a card that has come back, and a quarantined card whose work
 * has changed: the fault may have been the profile's.
 */
void steering_welcome_cards(struct places *places, struct cards *cards, uint64_t now_usec);
