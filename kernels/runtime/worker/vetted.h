/* A session outside a job. Nothing that it computes comes out before a self-test has followed. */
#pragma once

#include "kernels/runtime/selftest.h"

/* Zero-initialise it. Each function fails as selftest_run() does. */
struct vetted {
    struct session *session;
    struct selftest test;
};

/* A drop-in, and a card whose work nothing else checks, is also tested before it works. */
int vetted_open(struct vetted *vetted, const struct session_request *request, char **error);

/* Vouches for all work so far, and takes the engine's unit away. */
int vetted_test(struct vetted *vetted, char **error);

/* A checkpoint that a test has followed. The unit then goes on. */
int vetted_checkpoint(struct vetted *vetted, const json_t *unit, json_t **ret, char **error);

/* As session_outcome(), after a test. Then it writes the unit's files. */
int vetted_finish(struct vetted *vetted, json_t **ret, char **error);

void vetted_clear(struct vetted *vetted);
