/* The status document, as docs/api.md describes it. */
#pragma once

#include "supervisor/daemon/supervisor.h"

json_t *status_build(const struct supervisor *supervisor);

/* The part of it that history/metering.h reads, for a small part of the cost. */
json_t *status_build_readings(const struct supervisor *supervisor);
