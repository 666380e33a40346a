/* Temperatures from the kernel's hwmon drivers. Lists are as hardware/temperatures.h says. */
#pragma once

#include "lib/base/json.h"

/* Allocates the list of a card's sensors, from its driver's folder. */
json_t *hwmon_card_sensors(const char *folder);

bool hwmon_has_cpu(void);

/* Adds the CPU's sensors to `list`. Returns the hottest package's reading, or NaN. */
double hwmon_read_cpu(json_t *list);
