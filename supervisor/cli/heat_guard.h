/* The rig's heat rules, for commands that load a card or the CPU without a supervisor. */
#pragma once

#include "supervisor/hardware/monitor.h"
#include "supervisor/health/heat.h"
#include "supervisor/profile/profile.h"

/* Zero-initialise it but for `profile`, which it owns and which may be NULL. */
struct heat_guard {
    struct profile *profile;
    struct heat cpu;
    struct guarded_card *cards;
    size_t n_cards;
};

/* Takes in the readings. Allocates why work on a card, or on cores for NULL, must stop, or NULL. */
char *heat_guard_objection(struct heat_guard *guard, const struct monitor *monitor,
                           const struct pci_address *card);

void heat_guard_clear(struct heat_guard *guard);
