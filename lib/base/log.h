/* Messages on standard error, with their priority when that is the journal. */
#pragma once

#include <syslog.h>

#include "lib/base/macros.h"

/* Prints "crunchbox: MESSAGE". Control characters in it cannot reach the terminal. */
void log_message(int priority, const char *format, ...) PRINTF(2, 3);

/* From now on, what a reader of standard error leaves no room for is dropped. */
void log_never_wait(void);

#define log_error(...) log_message(LOG_ERR, __VA_ARGS__)
#define log_warning(...) log_message(LOG_WARNING, __VA_ARGS__)
#define log_info(...) log_message(LOG_INFO, __VA_ARGS__)

/*
 * For functions that explain their failures: stores an allocated message in `*error`, unless
 * `error` is NULL, and yields `code`, a negative errno.
 */
#define fail(error, code, ...) (error_set(error, __VA_ARGS__), (code))
void error_set(char **error, const char *format, ...) PRINTF(2, 3);
