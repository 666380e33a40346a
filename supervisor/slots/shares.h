/* `cores_per_task = auto`: remembering what each job's GPU tasks were measured to need. */
#pragma once

#include "supervisor/slots/slot.h"
#include "supervisor/store/settings.h"

/* Returns whether a remembered share has changed, so that the plan is out of date. */
bool shares_follow(const struct slots *slots, struct settings *settings);
