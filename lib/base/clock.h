/* Time in microseconds. Deadlines use the monotonic clock, which setting the date cannot move. */
#pragma once

#include <stdint.h>

#define USEC_PER_MSEC UINT64_C(1000)
#define USEC_PER_SEC (1000 * USEC_PER_MSEC)
#define USEC_PER_MIN (60 * USEC_PER_SEC)
#define USEC_PER_HOUR (60 * USEC_PER_MIN)
#define USEC_NEVER UINT64_MAX

uint64_t clock_now_usec(void);

/* Since 1970: for showing and storing, never for deadlines. */
uint64_t clock_wall_usec(void);

/* A sum that stops at USEC_NEVER. */
static inline uint64_t usec_add(uint64_t a, uint64_t b)
{
    return a > USEC_NEVER - b ? USEC_NEVER : a + b;
}

static inline double usec_to_seconds(uint64_t usec)
{
    return (double)usec / (double)USEC_PER_SEC;
}

/* A duration for people: "250 ms", "1.5 s", "10 min", "2 h". Use as `duration_text(x).text`. */
struct duration_text {
    char text[24];
};
struct duration_text duration_text(uint64_t usec);
