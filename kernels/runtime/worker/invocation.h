/* The worker's command line. */
#pragma once

#include "kernels/dropin/dropin.h"
#include "lib/child/foreground.h"

struct worker_invocation {
    const struct kernel *kernel;
    struct dropin *dropin;    /* Holds the kernel, if a folder of drop-ins is named. */
    char **parameters;        /* NAME=VALUE, each checked. */
    struct diversion *output; /* Unless NULL, the parameter names its draft. */
    char **args;              /* Checked. */
    enum backend backend;
    const char *gpus; /* As given, or NULL. */
    unsigned threads; /* 0 if not given. */
    json_t *tuning;   /* As tuned_open() takes it; for a trial, its settings. */
    double seconds;   /* The budget for tuning. */
    bool thorough;
    bool simulated;
    bool json;
};

/* Each command returns its exit status. */
int worker_serve(const struct worker_invocation *invocation);
int worker_compute(const struct worker_invocation *invocation);

/* The kernel of that name, built in or not, with what the folder holds for it. */
int invocation_open_dropin(const char *folder, const char *name, struct dropin **ret, char **error);

/* Takes in a kernel's name, and the words after it. Fails with -EINVAL. */
int invocation_read_operands(struct worker_invocation *invocation, char *const *words,
                             char **error);

void invocation_clear(struct worker_invocation *invocation);
