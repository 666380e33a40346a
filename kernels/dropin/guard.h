/*
 * Stands around each call into a drop-in. If the call crashes, exits or hangs, the process says so
 * and ends with status 1: nothing in it can be trusted any more.
 */
#pragma once

#include <stdint.h>

#define GUARD_COMPILE_USEC (UINT64_C(600) * 1000 * 1000)

/* `action` completes "in ...". Time in which the process is paused does not count. */
void guard_enter(const char *kernel, const char *action, uint64_t timeout_usec);
void guard_leave(void);

/* From now on the parent, if one is on CHANNEL_FD, gets such last words as an "error" too. */
void guard_use_channel(void);

/* Logs why the worker cannot start, and tells that parent. */
void guard_tell(const char *message);
