/*
 * A helper that its parent waits for, while the loop goes on with all else. For commands that do
 * one thing after another, and never for the supervisor.
 */
#pragma once

#include <stdint.h>

#include "lib/child/helper.h"

struct dialogue;

/* As helper_start(). A failure to start is told by dialogue_next(). */
struct dialogue *dialogue_start(struct loop *loop, char *const *argv);

/* Takes the caller's reference. */
void dialogue_send(struct dialogue *dialogue, json_t *message);

/*
 * Its next message, as a new reference. Once it has ended, or at the deadline, that is
 * {"type": "error", "message"} with the cause. So it is after dialogue_interrupt(), with `why`.
 */
json_t *dialogue_next(struct dialogue *dialogue, uint64_t deadline_usec);
void dialogue_interrupt(struct dialogue *dialogue, const char *why);

/* Kills it, waits for it to let go of its card, and frees it. -EBUSY if it outlives SIGKILL. */
int dialogue_end(struct dialogue *dialogue);
