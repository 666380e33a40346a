/* The control socket: each request gets one answer, in order. */
#pragma once

#include "lib/loop/channel.h"
#include "supervisor/store/state_folder.h"

struct control;

/* Returns a new answer. */
typedef json_t *(*control_handler)(const json_t *request, void *userdata);

struct control *control_new(struct loop *loop, control_handler handler, void *userdata);

/*
 * Serves `listen_fd`, which it borrows, in place of the last one at that address. -1 serves none.
 * An address that is no file lets in only root and our own user.
 */
int control_serve(struct control *control, enum state_address address, int listen_fd);
void control_free(struct control *control);

/* New answers. The first takes the caller's reference to `data`. */
json_t *control_success(json_t *data);
json_t *control_failure(const char *format, ...) PRINTF(1, 2);
