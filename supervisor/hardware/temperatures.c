/* Lists of sensors, as reports and hardware files have them. */
#include "supervisor/hardware/temperatures.h"

#include <math.h>
#include <stdio.h>

void temperatures_from_json(const json_t *list, struct temperatures *ret)
{
    const json_t *entry;
    size_t i;

    ret->count = 0;
    json_array_foreach(list, i, entry) {
        struct temperature found = {
            .temp_c = json_get_reading(entry, "temp_c"),
            .crit_c = json_get_reading(entry, "crit_c"),
        };

        snprintf(found.sensor, sizeof(found.sensor), "%s", json_get_text(entry, "name") ?: "");
        if (!isnan(found.temp_c) && ret->count < TEMPERATURES_MAX)
            ret->items[ret->count++] = found;
    }
}

void temperatures_add_json(json_t *list, const char *sensor, double temp_c, double crit_c)
{
    if (!isnan(temp_c))
        json_array_append_new(list,
                              json_pack("{s:o, s:o, s:o}", "name", json_text(sensor), "temp_c",
                                        json_reading(temp_c), "crit_c", json_reading(crit_c)));
}
