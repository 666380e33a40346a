/*
 * The bench's search: changing one thing at a time, and keeping what helps. Pure: it learns speeds
 * and the passing of time only from its caller.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define CLIMB_AXES_MAX 64

/* The trials of a search beside its challengers: two of the default, and three rounds of a duel. */
#define CLIMB_OVERHEAD_TRIALS 8

/* A value's number on each axis. All zeros are the default. */
struct climb_point {
    unsigned at[CLIMB_AXES_MAX];
};

struct climb_sample {
    double rate;    /* 0 for a trial that failed, in any way. */
    double cores;   /* That it kept busy. */
    double seconds; /* That the whole trial took. */
};

struct climb_space {
    unsigned n_values[CLIMB_AXES_MAX];
    size_t n_axes;
    double seconds; /* The budget. */
    struct climb_sample (*measure)(const struct climb_point *point, void *userdata);
    void *userdata;
};

struct climb_outcome {
    struct climb_point best;
    double rate; /* The best's. */
    double default_rate;
    bool is_complete; /* The time sufficed to try every value. */
};

/*
 * A challenger wins only if it never failed, and then beat the default in fresh trials by 2 % and
 * by more than their scatter explains. Fails with -EIO if the default fails.
 */
int climb_run(const struct climb_space *space, struct climb_outcome *ret);

/* How many values there are beside the defaults. */
unsigned climb_count_challengers(const struct climb_space *space);
