/*
 * Cards, and slots on cores, that have given a wrong answer. Each does no work for any job until it
 * has passed the test again, which is tried every hour and on the owner's word.
 */
#pragma once

#include "supervisor/slots/slot.h"

struct kernel_service;
struct failed_device;

/* Zero-initialise it. */
struct quarantine {
    struct failed_device *devices;
    size_t count;
};

/* Call before the slots are steered. */
void quarantine_steer(struct kernel_service *kernels, uint64_t now_usec);

void quarantine_place_holds(const struct quarantine *quarantine, struct hold_list *holds);

/* Has the slot's device tested now. */
void quarantine_retry(struct quarantine *quarantine, const struct slot *slot);

/* Keeps each entry with its card, and ends a test at an address that the card has left. */
void quarantine_follow(struct quarantine *quarantine, const struct card_moves *moves);

/* Whether a self-test has outlived SIGKILL. */
bool quarantine_is_stuck(const struct quarantine *quarantine);

void quarantine_clear(struct quarantine *quarantine);
