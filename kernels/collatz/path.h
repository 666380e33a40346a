/* One path, a step at a time, in wide arithmetic: the judge of all that the fast code gives up on.
 */
#pragma once

#include <stdint.h>

#include "lib/base/u128.h"

#define PATH_UNRESOLVED UINT32_MAX
#define PATH_BITS_MAX 1024

struct path_limits {
    unsigned bits; /* From 128 to PATH_BITS_MAX. */
    uint32_t steps;
};

#define PATH_LIMITS ((struct path_limits){.bits = PATH_BITS_MAX, .steps = 65536})

/* The delay of `n`, which is not 0, or PATH_UNRESOLVED if its path passes a limit. */
uint32_t path_delay(u128 n, struct path_limits limits);
