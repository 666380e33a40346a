/* A clock that stands still while the process is paused. */
#pragma once

#include <stdint.h>

/* Only differences mean anything. A pause of any length adds at most a quarter of a second. */
uint64_t awake_usec(void);
