/* Pausing by temperature. */
#include "watch/heat.h"

#include <math.h>

/* Silicon shuts itself down near 110 °C. Cards that have left the bus read 255 or 511. */
#define PLAUSIBLE_MIN_C (-60)
#define PLAUSIBLE_MAX_C 150

bool heat_is_plausible(double temp_c)
{
    return temp_c >= PLAUSIBLE_MIN_C && temp_c <= PLAUSIBLE_MAX_C;
}

void heat_step(struct heat *heat, double temp_c, double max_c, double resume_c, uint64_t now_usec)
{
    heat->is_faulty = !isnan(temp_c) && !heat_is_plausible(temp_c);
    if (!isnan(max_c) && heat_is_plausible(temp_c)) {
        /* It may never have reached a limit that has been raised since. */
        bool is_cooling = heat->is_hot && max_c <= heat->max_c;

        heat->last_reading_usec = now_usec;
        heat->max_c = max_c;
        heat->is_hot = temp_c >= max_c || (is_cooling && temp_c > resume_c);
    } else if (isnan(max_c) || now_usec - heat->last_reading_usec >= HEAT_BLIND_USEC) {
        heat->is_hot = false;
    }
}
