/*
 * The failed attempts at one unit. A unit is never given up, since the fault may be a card's. One
 * that keeps failing waits longer and longer, so that the others get their turn. Pure.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Zero-initialise it. */
struct attempts {
    unsigned failures; /* Since the unit last got further. */
    uint64_t retry_usec;
};

enum turn {
    TURN_NOW,
    TURN_LAST, /* Only if there is no other work. */
    TURN_LATER,
};

/* For a failure whose cause may have passed already. */
void attempts_fail(struct attempts *attempts, uint64_t now_usec);

/* For one that another attempt would meet at once. */
void attempts_postpone(struct attempts *attempts, uint64_t now_usec);

/* Whether they have failed so often that the owner should know. */
bool attempts_are_stuck(const struct attempts *attempts);

/* `job_is_failing`: the job's last attempt at any unit failed. */
enum turn attempts_turn(const struct attempts *attempts, bool job_is_failing, uint64_t now_usec);
