/* Pausing by temperature, with hysteresis. Pure. */
#pragma once

#include <stdbool.h>

#include "base/clock.h"

/* A part that has been paused this long has cooled, even if its sensor no longer says so. */
#define HEAT_BLIND_USEC (10 * USEC_PER_MIN)

/* Zero-initialise it. */
struct heat {
    bool is_hot;
    bool is_faulty; /* The last reading was one that no working part can have. */
    uint64_t last_reading_usec;
    double max_c; /* The limit that it was held to. */
};

bool heat_is_plausible(double temp_c);

/* `temp_c` is NaN with no reading, and `max_c` with no limit. */
void heat_step(struct heat *heat, double temp_c, double max_c, double resume_c, uint64_t now_usec);
