/* Questions to the supervisor, each with a deadline. */
#pragma once

#include "lib/loop/channel.h"

struct uplink;

/*
 * Called once for each question, maybe before uplink_ask() returns. `answer` is borrowed. When the
 * supervisor gives none in time, it is a refusal with the code "silent".
 */
typedef void (*uplink_handler)(json_t *answer, void *userdata);

/* Owns `fd`. Ends the loop when the supervisor goes. */
int uplink_new(struct loop *loop, int fd, struct uplink **ret);

/*
 * Takes the caller's reference to `question`. Asks again for as long as the answer is "later".
 * `handler` may be NULL.
 */
void uplink_ask(struct uplink *uplink, json_t *question, uplink_handler handler, void *userdata);

/* Refuses every open question, and from now on every new one. */
void uplink_close(struct uplink *uplink);

void uplink_free(struct uplink *uplink);
DEFINE_CLEANUP(struct uplink *, uplink_free)
