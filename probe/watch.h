/* The long-lived modes of crunchbox-probe: reading sensors, and holding power limits. */
#pragma once

#include "base/json.h"
#include "base/pci.h"

/* In watts. NaN where the card does not say. */
struct power_limit {
    double now_w;
    double min_w;
    double max_w;
};

/* One way of reaching cards. */
struct watch_driver {
    /* Starts a report, and adds to it what is not a card's reading. */
    void (*begin)(json_t *report);
    /* Adds a card's readings, or "lost". */
    void (*read)(struct pci_address pci, json_t *card);
    struct power_limit (*get_limit)(struct pci_address pci);
    /* Returns NULL, or why it failed. */
    const char *(*set_limit)(struct pci_address pci, double limit_w);
};

extern const struct watch_driver watch_nvidia;
extern const struct watch_driver watch_system;

/* Serves the channel until it ends or a signal asks us to, then restores the limits. */
void watch_run(const struct watch_driver *driver);
