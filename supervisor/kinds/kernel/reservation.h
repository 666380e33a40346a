/*
 * Taking one device at a time out of work for the bench: for the supervisor's own tuning, or as a
 * loan to `crunchbox bench`. Its tasks are frozen meanwhile, so they lose nothing.
 */
#pragma once

#include "supervisor/slots/slot.h"

struct supervisor;

enum booking_phase {
    BOOKING_NONE,
    BOOKING_DRAINING, /* Kernels finish their units, and other jobs go on. */
    BOOKING_CLEARING, /* Whatever still runs is being frozen. */
    BOOKING_IN_USE,
};

/* Zero-initialise it. */
struct booking {
    enum booking_phase phase;
    char *device;           /* As in a tuning_subject. */
    uint64_t deadline_usec; /* Of the phase, or of a loan that is not renewed. */
    json_int_t borrower;    /* Its process, or 0 for the supervisor's own tuning. */

    /* Of the supervisor's own. */
    char *kernel;
    char *backend;
    char *version;
    struct errand *errand;
    struct cpuset cpus;
};

void booking_begin(struct booking *booking, const char *device, enum booking_phase phase,
                   uint64_t deadline_usec);
void booking_clear(struct booking *booking);

bool booking_covers(const struct booking *booking, const struct place *place);

/* Whether any kernel has a task on the device, and whether any task there can compute. */
bool booking_has_kernels(const struct booking *booking, const struct places *places);
bool booking_has_rivals(const struct booking *booking, const struct places *places);

/* What it asks of a job in a slot: WANT_RUN and no reason, if nothing. */
struct hold booking_hold(const struct booking *booking, const struct place *place,
                         const struct launch *launch);

/* As in the status document. */
json_t *booking_to_json(const struct booking *booking);

/* The control socket's "borrow" and "return". */
json_t *booking_answer_borrow(struct supervisor *supervisor, const json_t *request);
json_t *booking_answer_return(struct supervisor *supervisor, const json_t *request);

/* Ends a loan that has lapsed. */
void booking_watch_loan(struct supervisor *supervisor, uint64_t now_usec);
