/* Stopping and waking tasks by signals alone, so that a hold needs no answer from the client. */
#pragma once

#include "supervisor/kinds/boinc/host/host.h"

/* Brings the known tasks in line with the order. It is cheap, and repairs what others undid. */
void holds_apply(struct host *host);

/* Whether holds_apply() must be called very often, to catch a task's next checkpoint. */
bool holds_await_checkpoint(const struct host *host);

/* While the client is silent: stops the tasks that it has not told us of, where a slot is shut. */
void holds_stop_unknown(struct host *host);

/* Once it has told us again. */
void holds_wake_unknown(struct host *host);

/* The client starts it again from its checkpoint. */
void holds_kill(struct run *run);

/* Before the client quits: wakes the tasks that may save their work, and kills those that may not.
 */
void holds_end(struct host *host);
