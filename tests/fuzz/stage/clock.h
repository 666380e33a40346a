/* Stands in for the monotonic clock and for timers, so that an input decides how time passes. */
#pragma once

#include <stdbool.h>

#include "lib/base/clock.h"

/* Starts the clock again at its first moment. No timer may be left. */
void fake_clock_reset(void);

/* Fires the earliest timer that is due, and says whether there was one. */
bool fake_clock_fire(void);

/* Lets time pass, with each timer firing at its moment. */
void fake_clock_wait(uint64_t usec);
