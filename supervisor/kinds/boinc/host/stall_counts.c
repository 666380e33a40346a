/* The limit on restarts. */
#include "supervisor/kinds/boinc/host/stall_counts.h"

#include <math.h>

/* A task that gets this much further between stalls will reach its end. */
#define HEADWAY 0.01

/* After one stall. Each further one makes it four times as long. */
#define PATIENCE_S (30 * 60)

struct stalls {
    int count;
    double fraction;
};

/* Its stalls at about that point. */
static struct stalls stalls_at(const json_t *stall_counts, const char *task, double fraction)
{
    struct stalls fresh = {0, isnan(fraction) ? 0 : fraction};
    struct stalls stalls = fresh;

    json_unpack(json_object_get(stall_counts, task), "[iF]", &stalls.count, &stalls.fraction);
    return fresh.fraction >= stalls.fraction + HEADWAY ? fresh : stalls;
}

bool stall_counts_add(json_t *stall_counts, const char *task, double fraction)
{
    struct stalls stalls = stalls_at(stall_counts, task, fraction);

    json_object_set_new(stall_counts, task, json_pack("[if]", stalls.count + 1, stalls.fraction));
    return stalls.count >= STALL_RESTARTS_MAX;
}

double stall_counts_patience_s(const json_t *stall_counts, const char *task, double fraction,
                               double estimate_s)
{
    int count = stalls_at(stall_counts, task, fraction).count;

    return count > 0 ? fmin(PATIENCE_S * pow(4, count - 1), 2 * estimate_s) : 0;
}
