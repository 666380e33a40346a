/* Counting a task's stalls, so that one which always hangs cannot keep a slot for ever. Pure. */
#pragma once

#include "lib/base/json.h"

/* Restarts that a task gets for stalls at about one point of its work. */
#define STALL_RESTARTS_MAX 3

/* Notes in that object a stall at `fraction`, which may be NaN. Returns whether to give up. */
bool stall_counts_add(json_t *stall_counts, const char *task, double fraction);

/*
 * How long a busy task may stand at `fraction`, after its stalls there. A hang seldom comes twice
 * at one point, and a long phase always does. `estimate_s` is for the whole task.
 */
double stall_counts_patience_s(const json_t *stall_counts, const char *task, double fraction,
                               double estimate_s);
