/*
 * Holding the state folder for one supervisor, and keeping the ways to it open. The lock file and
 * the two sockets each keep a second supervisor out, so that any of them may be lost.
 */
#pragma once

#include "supervisor/daemon/control.h"
#include "supervisor/store/logs/event_log.h"

struct state_lock;

/* Takes what it can. Fails only if another supervisor runs there. All arguments are borrowed. */
int state_lock_new(const char *folder, struct event_log *event_log, struct state_lock **ret,
                   char **error);
void state_lock_free(struct state_lock *lock);

/* From now on `control` answers at its sockets. Free that first. */
void state_lock_serve(struct state_lock *lock, struct control *control);

/* Makes again what has gone. Returns false if another supervisor has the folder by now. */
bool state_lock_renew(struct state_lock *lock);

/* The lock file, borrowed until the next renewal. -1 if there is none. */
int state_lock_fd(const struct state_lock *lock);

/* NULL: none. */
const char *state_lock_trouble(const struct state_lock *lock);
