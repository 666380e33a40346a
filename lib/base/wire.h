/* JSON objects, one a line, over a socket, for processes that have no event loop. */
#pragma once

#include <stdint.h>

#include "lib/base/json.h"

/* Sends `message` whole and takes the caller's reference. -EPIPE if the peer is gone. */
int wire_send(int fd, json_t *message);

/*
 * Reads one message and nothing after it. Fails with -ETIMEDOUT if it is not whole within
 * `timeout_usec` (USEC_NEVER: no limit), -EPIPE at the end of input, -EINTR if a signal is handled
 * before it begins, or -EBADMSG.
 */
int wire_receive(int fd, uint64_t timeout_usec, json_t **ret);
