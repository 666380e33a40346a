/*
 * A kind of job: all that the rest of the supervisor knows of it. Each has a folder in
 * supervisor/kinds, and a row in supervisor/kinds/list.c.
 */
#pragma once

#include <stdbool.h>

struct runner_type;

struct job_kind {
    const char *name;

    /* Its tasks tell of their progress, so no other sign of life is looked for. */
    bool reports_progress;
    /* The bench can measure it, so `tasks_per_gpu = auto` has a meaning. */
    bool is_measured;
    /* One job may have slots on cards and on cores. */
    bool mixes_cards_and_cores;
    /* What messages call the one process that serves all of a job's slots. NULL: there is none. */
    const char *client;

    const struct runner_type *runner;
};

/* Ends with NULL. */
extern const struct job_kind *const job_kinds[];

/* The one that runs any program: a companion, a server, or a job that names no other kind. */
extern const struct job_kind *const plain_kind;

extern const struct job_kind command_kind, kernel_kind, boinc_kind;
