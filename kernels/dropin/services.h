/* The worker's side of crunchbox_kernel.h. */
#pragma once

#include "kernels/api/crunchbox_kernel.h"
#include "lib/base/json.h"

struct crunchbox_values {
    json_t *object; /* Borrowed. Settings and parameters are strings. */
};

extern const struct crunchbox_worker dropin_services;
