/* Following measured feeder shares. */
#include "supervisor/slots/shares.h"

#include <math.h>

/* A job's share is that of its neediest task. */
static json_t *demands_by_job(const struct slots *slots)
{
    json_t *demands = json_object();

    for (size_t i = 0; i < slots->count; i++) {
        const struct slot *slot = slots->items[i];

        if (!slot->share_is_auto || !slot->owner.main)
            continue;

        double demand =
            fmax(usage_demand(&slot->owner.main->usage), json_get_reading(demands, slot->job));
        json_object_set_new(demands, slot->job, json_reading(demand));
    }
    return demands;
}

bool shares_follow(const struct slots *slots, struct settings *settings)
{
    CLEANUP(json_decrefp) json_t *demands = demands_by_job(slots);
    const json_t *known = settings_get(settings, SETTING_SHARES);
    CLEANUP(json_decrefp) json_t *shares = NULL;
    const char *job;
    json_t *value;

    json_object_foreach(demands, job, value) {
        double demand = json_get_reading(demands, job);

        if (!usage_outdates(demand, json_get_reading(known, job)))
            continue;
        if (!shares)
            shares = known ? json_deep_copy(known) : json_object();
        json_object_set_new(shares, job, json_real(round(demand * 1000) / 1000));
    }
    if (shares)
        settings_set(settings, SETTING_SHARES, shares);
    return shares != NULL;
}
