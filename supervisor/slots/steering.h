/* Working out what each job in each slot should be doing now, and telling it. */
#pragma once

#include "supervisor/health/cards.h"
#include "supervisor/kinds/kernel/reservation.h"
#include "supervisor/slots/continuity.h"
#include "supervisor/slots/service.h"
#include "supervisor/slots/slot.h"

struct steering {
    struct slots *slots;
    const struct cards *cards;
    const struct service *services;
    const struct reservation *reservation;
    struct continuity *continuity;
    const json_t *orders;
    struct event_log *event_log;
    bool is_stopping;
    uint64_t now_usec;
};

/* May be called at any time: it does nothing where all is as it should be. */
void steering_run(const struct steering *steering);

/*
 * Tries again now whatever waits on a card that has come back, and a quarantined card whose work
 * has changed: the fault may have been the profile's.
 */
void steering_welcome_cards(struct slots *slots, struct cards *cards, uint64_t now_usec);
