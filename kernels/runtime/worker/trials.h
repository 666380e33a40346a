/* Running trials for the bench, each in new workers, and keeping their record. */
#pragma once

#include "kernels/runtime/worker/climb.h"
#include "kernels/runtime/worker/invocation.h"
#include "lib/loop/channel.h"

#define TRIAL_TASKS_MAX 4

struct trial_request {
    enum backend backend;
    json_t *settings; /* NULL: the defaults. */
    unsigned class;
    unsigned tasks;
    double seconds; /* 0: the known answers alone. */
    bool is_thorough;
};

/* Zero-initialise it but for `invocation`, and call trials_open(). */
struct trials {
    const struct worker_invocation *invocation;
    struct loop *loop;
    struct channel *parent;
    uint64_t began_usec;
    uint64_t patience_usec; /* For a worker to pass its answers. */
    json_t *log;            /* An entry for each trial. */
    unsigned n_timed;
    double seconds_timed;
    bool is_stuck; /* A worker outlived SIGKILL, so no more are started. */

    /* Of the last trial. */
    json_t *hello; /* Its "passed". */
    int code;      /* As trial_tell_failure() takes it. */
    char *failure;
    uint64_t metered_from_usec;
    uint64_t metered_until_usec;
    double watts_sum;
    unsigned n_watts;
};

int trials_open(struct trials *trials, char **error);

/* The rate is that of all its tasks together. */
struct climb_sample trials_run(struct trials *trials, const struct trial_request *request);

/* The card's mean power while the last trial was counting, or NaN. */
double trials_watts(const struct trials *trials);

double trials_seconds_spent(const struct trials *trials);

void trials_close(struct trials *trials);
