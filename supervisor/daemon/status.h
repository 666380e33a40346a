/* The status document, as docs/api.md describes it. */
#pragma once

#include "daemon/supervisor.h"

json_t *status_build(const struct supervisor *supervisor);
