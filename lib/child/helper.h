/*
 * One of our own programs, run as a child with a channel on CHANNEL_FD. A helper ends when its
 * channel does, so none outlives its parent, and each has the chance to tidy up.
 */
#pragma once

#include "lib/loop/channel.h"

struct helper;

struct helper_handlers {
    void (*message)(json_t *message, void *userdata);
    /* After its last message. The only handler that may free the helper. */
    void (*exited)(int status, void *userdata);
};

/*
 * `argv[0]` names a program beside this one. The helper shares our standard error and environment,
 * less what systemd meant for us alone, and has its own session, so Ctrl-C does not reach it.
 */
int helper_start(struct loop *loop, char *const *argv, const struct helper_handlers *handlers,
                 void *userdata, struct helper **ret);

/* As channel_send() and channel_finish(). */
void helper_send(struct helper *helper, json_t *message);
void helper_finish(struct helper *helper);

/* SIGKILL. `exited` follows, unless the helper is stuck in a driver. */
void helper_kill(struct helper *helper);

/* Kills it if it still runs. No handler follows. */
void helper_free(struct helper *helper);

/* Allocates the environment that any child starts from. */
char **helper_environment(void);
