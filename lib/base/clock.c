/* Clocks, and durations as text. */
#include "lib/base/clock.h"

#include <stdio.h>
#include <time.h>

static uint64_t read_usec(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * USEC_PER_SEC + (uint64_t)now.tv_nsec / 1000;
}

uint64_t clock_now_usec(void)
{
    return read_usec(CLOCK_MONOTONIC);
}

uint64_t clock_wall_usec(void)
{
    return read_usec(CLOCK_REALTIME);
}

struct duration_text duration_text(uint64_t usec)
{
    static const struct {
        uint64_t from_usec;
        uint64_t unit_usec;
        const char *name;
    } units[] = {
        {USEC_PER_HOUR, USEC_PER_HOUR, "h"},
        {2 * USEC_PER_MIN, USEC_PER_MIN, "min"},
        {USEC_PER_SEC, USEC_PER_SEC, "s"},
        {0, USEC_PER_MSEC, "ms"},
    };
    struct duration_text result;
    size_t i = 0;

    while (usec < units[i].from_usec)
        i++;

    double amount = (double)usec / (double)units[i].unit_usec;
    snprintf(result.text, sizeof(result.text), amount < 10 ? "%.2g %s" : "%.0f %s", amount,
             units[i].name);
    return result;
}
