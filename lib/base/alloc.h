/*
 * Allocation that cannot fail. Every input is bounded, so running out of memory means the machine
 * is: the process aborts, and whoever started it starts it again from stored state.
 */
#pragma once

#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>

#include "lib/base/macros.h"

#define NONNULL_RESULT __attribute__((returns_nonnull))

NONNULL_RESULT void *xcalloc(size_t count, size_t size);
NONNULL_RESULT void *xreallocarray(void *array, size_t count, size_t size);
NONNULL_RESULT char *xstrdup(const char *text);
NONNULL_RESULT char *xstrndup(const char *text, size_t length);
NONNULL_RESULT char *xasprintf(const char *format, ...) PRINTF(1, 2);
NONNULL_RESULT char *xvasprintf(const char *format, va_list arguments) PRINTF(1, 0);
NONNULL_RESULT FILE *xopen_memstream(char **text, size_t *size);

/* Makes room for one more zeroed element in an array that only this function has grown. */
NONNULL_RESULT void *array_grow(void *array, size_t count, size_t size);

#define NEW(type) ((type *)xcalloc(1, sizeof(type)))

/* Appends a zeroed element and yields its address. Earlier elements may move. */
#define ARRAY_APPEND(array, count) \
    ((array) = array_grow((array), (count), sizeof(__typeof__(*(array)))), &(array)[(count)++])
