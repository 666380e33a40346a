/*
 * The owner's pauses and drains. Pure. They are a JSON array of {"order", "target"}, oldest first,
 * which is stored as it is. The last order that names a slot in any way decides.
 *
 * A target is "" for the rig, a job's name, a slot's id, or "gpu:" and a full PCI address.
 */
#pragma once

#include "supervisor/hardware/moves.h"
#include "supervisor/slots/task_state.h"

/* Use as `gpu_target(pci).text`. */
struct gpu_target {
    char text[24];
};
struct gpu_target gpu_target(struct pci_address pci);

/* Every target that a slot answers to. Members may be NULL. */
struct order_names {
    const char *slot;
    const char *job;
    const char *borrower;
    const char *gpu;
};

/* `want` is WANT_PAUSE, WANT_DRAIN, or WANT_RUN to resume. */
void orders_add(json_t *orders, enum want want, const char *target);

/* `orders` may be NULL. */
void orders_follow(json_t *orders, const struct card_moves *moves);

enum want orders_want(const json_t *orders, const struct order_names *names);

bool order_names_match(const struct order_names *names, const char *target);
