/* Counting a task's stalls, so that one which always hangs cannot keep a seat for ever. Pure. */
#pragma once

#include "lib/base/json.h"

/* Restarts that a task gets for stalls at about one point of its work. */
#define STRIKES_MAX 3

/* `strikes` is an object. Notes a stall at `fraction`, which may be NaN. Whether to give up. */
bool strikes_add(json_t *strikes, const char *task, double fraction);

/*
 * How long a busy task may stand at `fraction`, after its stalls there. A hang seldom comes twice
 * at one point, and a long phase always does. `estimate_s` is for the whole task.
 */
double strikes_patience_s(const json_t *strikes, const char *task, double fraction,
                          double estimate_s);
