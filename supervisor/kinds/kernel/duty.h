/*
 * The part of its time that a worker spends on units. The rate that it reports leaves out the rest,
 * which for tiny units is most. Pure.
 */
#pragma once

#include <stdint.h>

/* Zero-initialise it, and again after a pause. */
struct duty {
    uint64_t last_usec; /* When the last unit ended, or 0. */
    double busy_s;      /* Both fade with time. */
    double passed_s;
};

/* A unit has ended, after `seconds` of computing over all its runs. NaN if that is not known. */
void duty_add(struct duty *duty, double seconds, uint64_t now_usec);

/* From 0 to 1, and 1 until two units have ended. */
double duty_share(const struct duty *duty);
