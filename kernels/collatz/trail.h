/* Paths that have merged, on their way. */
#pragma once

#include "kernels/collatz/tables.h"

/* `weight` numbers that are at `value` after `steps`. The least is `first` into its stretch. */
struct trail {
    u128 value;
    uint32_t steps;
    uint32_t weight;
    uint32_t first;
    uint32_t slot; /* For whoever joins trails. */
};

/* Makes it the numbers of block h that a merge stands for. */
static inline void trail_set_out(struct trail *trail, u128 h, const struct merge *merge)
{
    trail->value = h * merge->multiplier + merge->addend;
    trail->steps = merge->steps;
    trail->weight = merge->weight;
    trail->first = merge->first;
}
