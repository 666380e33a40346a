/* Holds the page to a share of the supervisor's time, however much it asks. Pure. */
#pragma once

#include <stdbool.h>

#include "lib/base/clock.h"
#include "lib/base/macros.h"

/* It gets one part in BUDGET_SHARES, and may run a little ahead. */
#define BUDGET_SHARES 4
#define BUDGET_AHEAD_USEC (200 * USEC_PER_MSEC)

/* Zero-initialise it. */
struct budget {
    uint64_t paid_until_usec;
};

static inline bool budget_is_spent(const struct budget *budget, uint64_t now_usec)
{
    return budget->paid_until_usec > now_usec + BUDGET_AHEAD_USEC;
}

/*
 * For an answer that took `cpu_usec` between two times. The time between them pays nothing off,
 * or on a crowded cpu the page could be served without a break.
 */
static inline void budget_charge(struct budget *budget, uint64_t cpu_usec, uint64_t began_usec,
                                 uint64_t ended_usec)
{
    uint64_t owed_usec = MAX(budget->paid_until_usec, began_usec) - began_usec;

    budget->paid_until_usec = ended_usec + owed_usec + cpu_usec * (BUDGET_SHARES - 1);
}
