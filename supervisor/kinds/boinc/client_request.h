/* What a station's delegates add up to. Pure. */
#pragma once

#include "supervisor/kinds/boinc/hosted_client.h"

#define DELEGATES_FOREACH(item, first) \
    for (struct delegate *item = (first); item; item = item->next) /* NOLINT */

/* What a client is started with, and cannot change while it runs. */
struct outfit {
    struct pci_address *cards; /* In PCI order. */
    size_t n_cards;
    bool has_cores;
    json_t *projects;
    char **environment;
};

enum outfit_fit {
    OUTFIT_FITS,
    OUTFIT_LACKS_LOAN,    /* Only slots that the job borrows need another client. */
    OUTFIT_HAS_LOST_CARD, /* Tasks that run may go on, but a new one would count its cards wrong. */
    OUTFIT_IS_WRONG,
};

/* Each takes a list of at least one delegate. */
struct outfit roster_outfit(struct delegate *first, const struct rig *rig);
enum outfit_fit roster_fit(struct delegate *first, const struct rig *rig,
                           const struct outfit *outfit);
struct task_limits roster_limits(struct delegate *first);

/* The order for the host, but for its "serial", "name", "admits" and "cpu_is_hot". */
json_t *roster_order(struct delegate *first, const struct rig *rig, const struct outfit *outfit);

/* Whether the delegate has a seat in that order. */
bool roster_seats(struct delegate *first, const struct delegate *delegate);

/* These take an empty list too. */
bool roster_is_draining(struct delegate *first);
bool roster_needs_a_task(struct delegate *first);
bool roster_has_paused_task(struct delegate *first);

void outfit_clear(struct outfit *outfit);
