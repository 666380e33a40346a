/* One mode of crunchbox-probe, with a deadline. There is never more than one process for it. */
#pragma once

#include "lib/child/helper.h"

struct child;

struct child_handlers {
    void (*message)(json_t *message, void *userdata);
    /* It could not start, crashed, or missed its deadline and is being killed. */
    void (*failed)(void *userdata);
    /* The process is gone, so another may start. May be NULL. */
    void (*ended)(void *userdata);
};

/*
 * `title` names it for people. `argument` may be NULL. It has `patience_usec` for each message;
 * that doubles after each miss, so that a slow rig is heard in the end.
 */
struct child *child_new(struct loop *loop, const char *title, const char *mode,
                        const char *argument, uint64_t patience_usec,
                        const struct child_handlers *handlers, void *userdata);

/* Does nothing while a process exists, even a killed one. Calls no handler. */
void child_start(struct child *child);
bool child_is_running(const struct child *child);

/* As helper_send(). It must be running. */
void child_send(struct child *child, json_t *message);

/* Ends its input, if it is running. */
void child_finish(struct child *child);

/* A sentence about its last failure, or NULL if it has sent a message since. */
const char *child_trouble(const struct child *child);

void child_free(struct child *child);
