/*
 * What a kernel gives the worker. The kernel knows its science: what a unit is, and how to advance
 * one a little. The worker knows the rest: devices, time, signals and the supervisor.
 */
#pragma once

#include "base/json.h"
#include "kernels/catalog/catalog.h"
#include "kernels/runtime/device.h"

struct kernel_setup {
    char *const *args;
    struct device *device; /* NULL on the CPU back end. It outlives the engine. */
    unsigned threads;      /* On the CPU back end: as threads_count() takes it. */
};

struct kernel_step {
    double amount;   /* The work of this step, in what the kernel's rate counts. */
    double fraction; /* Of the unit, so far. */
    bool finished;
};

/* An engine is a kernel made ready on one back end. It works on one unit after another. */
struct kernel {
    const struct kernel_info *info;

    /* The unit that `compute` runs for a list of NAME=VALUE. */
    int (*single_unit)(char *const *parameters, json_t **ret, char **error);

    int (*open)(const struct kernel_setup *setup, void **ret_engine, char **error);
    void (*close)(void *engine);

    /* The size of a unit that takes about `seconds`. `rate` is 0 until it is known. */
    u128 (*unit_size)(const void *engine, double rate, double seconds);

    int (*begin)(void *engine, const json_t *unit, char **error);

    /*
     * Does about `budget_usec` of the unit. On failure the unit stays where it was. -EINTR says
     * that a stop was requested.
     */
    int (*step)(void *engine, uint64_t budget_usec, struct kernel_step *ret, char **error);

    /* An object from which any back end, of this release or a later one, can go on. */
    json_t *(*save)(const void *engine);

    /* Follows begin(). Fails, and changes nothing, unless `saved` is sound and of this unit. */
    int (*restore)(void *engine, const json_t *saved, char **error);

    json_t *(*result)(const void *engine);
};
