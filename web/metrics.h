/* The status document in Prometheus's text format. */
#pragma once

#include "lib/base/json.h"

/* Allocates the text. A reading that is not available has no sample. */
char *metrics_from_status(const json_t *status);
