/* Weighing a worker's computing against the time that passes. */
#include "supervisor/kinds/kernel/duty.h"

#include <math.h>

#include "lib/base/clock.h"

#define FADE_SECONDS 10

void duty_add(struct duty *duty, double seconds, uint64_t now_usec)
{
    double passed_s = duty->last_usec ? usec_to_seconds(now_usec - duty->last_usec) : 0;
    double kept = exp(-passed_s / FADE_SECONDS);

    duty->busy_s = kept * duty->busy_s + fmax(fmin(seconds, passed_s), 0);
    duty->passed_s = kept * duty->passed_s + passed_s;
    duty->last_usec = now_usec;
}

double duty_share(const struct duty *duty)
{
    return duty->passed_s > 0 ? duty->busy_s / duty->passed_s : 1;
}
