/* A kernel on one back end, working through units, with the time and the rate kept beside it. */
#pragma once

#include "kernels/runtime/kernel.h"

struct session_request {
    const struct kernel *kernel;
    char **args;
    char **parameters;
    char **settings;
    enum backend backend; /* BACKEND_AUTO: CUDA, or else OpenCL. */
    struct device_choice choice;
};

struct session {
    const struct kernel *kernel;
    enum backend backend;
    struct device *device; /* NULL on the CPU back end. */
    void *engine;
    char *notice; /* What it has to do without, such as the best back end, and why. Or NULL. */
    json_t *code; /* What was dropped into the engine, as provenance.h lists it. */

    /* Of the current unit. */
    json_t *unit_code; /* Likewise, over all its runs. */
    double fraction;
    double amount_done; /* In this run. */
    double seconds;     /* Over all its runs, and not while paused. */
    bool finished;

    /* Smoothed, and across units. It is 0 until the first step. */
    double rate;
    double recent_amount;
    double recent_seconds;
};

int session_new(const struct session_request *request, struct session **ret, char **error);

const char *session_device_name(const struct session *session);

/* False also on a CPU-type device. */
bool session_is_on_gpu(const struct session *session);

/*
 * `checkpoint` may be NULL. One that cannot be used gets a warning, and the unit starts from its
 * beginning: that costs some time, where refusing it would stop the job for good.
 */
int session_begin(struct session *session, const json_t *unit, const json_t *checkpoint,
                  char **error);

/* Takes up the unit again after a self-test, from the checkpoint that was made before it. */
int session_resume(struct session *session, const json_t *unit, const json_t *checkpoint,
                   char **error);

/* Works for about a tenth of a second. -EINTR says that a stop was requested. */
int session_step(struct session *session, char **error);

json_t *session_checkpoint(const struct session *session);

/* {"result", "seconds"}, once the unit is finished. */
json_t *session_outcome(const struct session *session);

/* As session_outcome(), but it keeps the unit's files for session_deliver(), through any test. */
json_t *session_hold(struct session *session);

/* Writes those files, if the kernel has any. That may change the result in `outcome`. */
int session_deliver(struct session *session, json_t *outcome, char **error);

/* That and "ends_unit", once a portion is finished. With NULL: for one that holds no work. */
json_t *session_portion_outcome(const struct session *session);

/* The kernel's merge(), with a result that says what code computed its portions. */
int session_merge(const struct kernel *kernel, const json_t *unit, const json_t *results,
                  json_t **ret, char **error);

void session_free(struct session *session);
DEFINE_CLEANUP(struct session *, session_free)
