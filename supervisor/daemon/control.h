/* The control socket: each request gets one answer, in order. */
#pragma once

#include "loop/channel.h"

struct control;

/* Returns a new answer. */
typedef json_t *(*control_handler)(const json_t *request, void *userdata);

/* Owns `listen_fd`, even on failure. */
int control_new(struct loop *loop, int listen_fd, control_handler handler, void *userdata,
                struct control **ret);
void control_free(struct control *control);

/* New answers. The first takes the caller's reference to `data`. */
json_t *control_success(json_t *data);
json_t *control_failure(const char *format, ...) PRINTF(1, 2);
