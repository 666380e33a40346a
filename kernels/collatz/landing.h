/*
 * A card's memo. Pure.
 *
 * After k steps, of which c are odd, the numbers of a launch stand in an interval that is 3^c/2^k
 * as wide as the launch. Once that ratio is under 2^-fall_bits, working out the delay of every
 * value in the interval costs little. A landing is a (k, c) at which a path can first be that low
 * after a jump, and the memo has each landing's interval in full. So a path needs about five jumps
 * in place of twenty, nothing is written while paths read, and no thread holds its neighbours up
 * with a miss.
 *
 * A path's height counts from the landings: it has landed when that is negative.
 */
#pragma once

#include <stdint.h>

#include "kernels/collatz/tables.h"

#define JUMP_BITS 12  /* 16 KiB of shared memory. */
#define GROWTH_BITS 8 /* A jump multiplies by at most 1.5^JUMP_BITS. */

/* 3^53 is just above 2^(7·12). */
#define HEIGHT_PER_ODD_STEP 7
#define HEIGHT_PER_JUMP 53

#define LANDINGS_PER_JUMP 8
#define LANDINGS (25 * LANDINGS_PER_JUMP)

/* Entries beyond an interval's width, for what the additions of 1 come to. */
#define LANDING_MARGIN 8

#define NARROW_LIMBS 3
#define START_LIMBS 4
#define RATIO_LIMBS 4

/* Device code declares the same layout. */
struct landing {
    uint32_t ratio[RATIO_LIMBS]; /* 3^c/2^k, in units of 2^-128, rounded down. */
    uint32_t share_before;       /* The sum of the earlier ratios, in units of 2^-32. */
    uint32_t steps;              /* k + c */
};

struct landings {
    unsigned fall_bits;
    /* A path that sets out after s steps has the height HEIGHT_PER_ODD_STEP·s less this. */
    int floor_height;
    struct landing items[LANDINGS + 1]; /* The last only has `share_before`. */
};

/* How paths fall in one launch. All zeros: they do without the memo. */
struct fall {
    unsigned limbs;
    unsigned ceiling; /* The height from which a jump might outgrow them. */
};

/* For paths that set out after `merge_bits` steps. `fall_bits` is from 8 to 16. */
void landings_build(unsigned merge_bits, unsigned fall_bits, struct landings *ret);

/* The entries of the memo of a launch of `count` numbers. */
uint64_t landings_memo_size(const struct landings *landings, uint64_t count);

struct fall landings_plan(const struct landings *landings, struct stretch stretch);
