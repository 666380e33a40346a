/* The limit on restarts. */
#include "boinc/host/strikes.h"

#include <math.h>

/* A task that gets this much further between stalls will reach its end. */
#define HEADWAY 0.01

bool strikes_add(json_t *strikes, const char *task, double fraction)
{
    double reached = isnan(fraction) ? 0 : fraction;
    double furthest = reached;
    int count = 0;

    json_unpack(json_object_get(strikes, task), "[iF]", &count, &furthest);
    if (reached >= furthest + HEADWAY) {
        furthest = reached;
        count = 0;
    }
    json_object_set_new(strikes, task, json_pack("[if]", count + 1, furthest));
    return count >= STRIKES_MAX;
}
