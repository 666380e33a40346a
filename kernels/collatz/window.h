/* A unit of Collatz, and its portions. Pure. */
#pragma once

#include "lib/base/json.h"
#include "lib/base/u128.h"

struct window {
    u128 start;
    u128 count;
};

json_t *window_to_json(struct window window);

/* Fails with -EINVAL. */
int window_from_json(const json_t *json, struct window *ret, char **error);

/* As a kernel's cut() and merge(). A portion is a window too. */
int window_cut(const json_t *unit, unsigned from, unsigned to, json_t **ret, char **error);
int window_merge(const json_t *unit, const json_t *results, json_t **ret, char **error);
