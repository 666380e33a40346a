/* The answer for a set of numbers. Tallies of disjoint sets combine, in any order. */
#pragma once

#include <stdint.h>

#include "base/json.h"
#include "base/u128.h"

/* All zeros is the tally of no numbers. */
struct tally {
    uint32_t max_delay;
    u128 first_n;
    uint64_t ties;
    uint64_t sum_delay; /* Both sums wrap at 2^64. */
    uint64_t sum_delay_sq;
    uint64_t unresolved; /* Numbers whose delay is unknown. They are in no figure above. */
    u128 first_unresolved;
};

/* Counts `weight` numbers of one delay, which may be PATH_UNRESOLVED. `n` is the least of them. */
void tally_add(struct tally *tally, u128 n, uint32_t delay, uint64_t weight);

void tally_combine(struct tally *tally, const struct tally *other);

json_t *tally_to_json(const struct tally *tally);

/* Fails with -EINVAL unless it could be the tally of the `count` numbers from `start`. */
int tally_from_json(const json_t *json, u128 start, u128 count, struct tally *ret);
