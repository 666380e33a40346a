/* Those who share units, and how large a portion each should take. Pure. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Zero-initialise it. Its owner keeps `rate` up to date. */
struct hand {
    double rate; /* In any unit that the crew shares. Not above 0 until it is known. */
    struct split_workers *split_workers;
    struct hand *next;
};

/* Zero-initialise it. It owns nothing. */
struct split_workers {
    struct hand *first;
};

void split_workers_join(struct split_workers *split_workers, struct hand *hand);

/* Does nothing if it is in no crew. */
void split_workers_leave(struct hand *hand);

/*
 * The shares that a hand should take of a unit that has `open_shares` left. While more units
 * follow, each takes its part of a whole unit, and those who end early go on to the next. Portions
 * of the last unit shrink, so that all end together.
 */
unsigned split_workers_portion_size(const struct hand *hand, unsigned open_shares,
                                    bool is_last_unit);
