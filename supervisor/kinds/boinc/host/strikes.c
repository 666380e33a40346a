/* The limit on restarts. */
#include "supervisor/kinds/boinc/host/strikes.h"

#include <math.h>

/* A task that gets this much further between stalls will reach its end. */
#define HEADWAY 0.01

/* After one stall. Each further one makes it four times as long. */
#define PATIENCE_S (30 * 60)

struct tally {
    int count;
    double fraction;
};

/* Its stalls at about that point. */
static struct tally tally_at(const json_t *strikes, const char *task, double fraction)
{
    struct tally fresh = {0, isnan(fraction) ? 0 : fraction};
    struct tally tally = fresh;

    json_unpack(json_object_get(strikes, task), "[iF]", &tally.count, &tally.fraction);
    return fresh.fraction >= tally.fraction + HEADWAY ? fresh : tally;
}

bool strikes_add(json_t *strikes, const char *task, double fraction)
{
    struct tally tally = tally_at(strikes, task, fraction);

    json_object_set_new(strikes, task, json_pack("[if]", tally.count + 1, tally.fraction));
    return tally.count >= STRIKES_MAX;
}

double strikes_patience_s(const json_t *strikes, const char *task, double fraction,
                          double estimate_s)
{
    int count = tally_at(strikes, task, fraction).count;

    return count > 0 ? fmin(PATIENCE_S * pow(4, count - 1), 2 * estimate_s) : 0;
}
