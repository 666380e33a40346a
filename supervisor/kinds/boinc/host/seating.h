/*
 * Matching the tasks that the client starts to the job's seats. Pure.
 *
 * The client can be barred from a card, but not from one of several places on it. So a task with no
 * open seat is held with SIGSTOP: it computes nothing, loses nothing, and keeps the client from
 * starting another in its place.
 */
#pragma once

#include "supervisor/kinds/boinc/host/order.h"
#include "supervisor/kinds/boinc/host/run.h"

enum verdict {
    VERDICT_RUN,
    VERDICT_HOLD,
    VERDICT_EVICT, /* Through the client, which lets a checkpoint in progress finish. */
    VERDICT_KILL,  /* The client starts it again from its checkpoint. */
    VERDICT_STALLED,
};

/* Seats the runs that have none, in the list's order. A task with many threads takes several. */
void seating_assign(struct order *order, struct run *runs, uint64_t now_usec);

/* Frees its seats. */
void seating_release(struct order *order, const struct run *run);

enum verdict seating_verdict(const struct order *order, const struct run *run);

/* Where it belongs. The cpus are empty if it has no seat. */
struct placement {
    struct cpuset cpus;
    bool idle_priority;
    unsigned n_seats;
};
struct placement seating_placement(const struct order *order, const struct run *run);

/* Whether the client should start nothing on `card`, which may be NO_CARD. */
bool seating_is_shut(const struct order *order, int card);

/* Whether it should start nothing on any card, and nothing at all. */
bool seating_cards_are_shut(const struct order *order);
bool seating_all_is_shut(const struct order *order);

/*
 * Whether to exclude a shut card. Never all of one vendor's: the client would then take that
 * vendor's applications for unusable until it is restarted.
 */
bool seating_is_excluded(const struct order *order, int card);
