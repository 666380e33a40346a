/* What a profile may say about Collatz. The supervisor links this, so nothing here computes. */
#pragma once

#include <stdint.h>

#include "kernels/api/catalog.h"

/* The last number that a window may hold. */
#define COLLATZ_LAST ((u128)1 << 96)

extern const struct kernel_info collatz_info;

/* The classic arguments, as in "L13 I8 S1". */
struct collatz_args {
    unsigned launch_bits; /* 2I + L: a card reports back every 2^this numbers. 0 if not given. */
    bool has_sleep;
    uint32_t sleep_msec; /* Between looks at the card; 0 spins. */
};

/* Fails with -EINVAL. */
int collatz_parse_args(char *const *args, struct collatz_args *ret, char **error);
