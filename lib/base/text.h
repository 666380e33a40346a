/* Strings: comparing, building, and making other people's bytes safe to show. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "lib/base/macros.h"

static inline bool text_equal(const char *a, const char *b)
{
    return strcmp(a, b) == 0;
}

/* As text_equal(), where NULL equals only NULL. */
static inline bool text_same(const char *a, const char *b)
{
    return a && b ? text_equal(a, b) : a == b;
}

/* What follows `prefix` in `text`, or NULL if it starts otherwise. */
static inline const char *text_after(const char *text, const char *prefix)
{
    size_t length = strlen(prefix);

    return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

/* Appends to an allocated string, which may be NULL at first. */
void text_append(char **text, const char *format, ...) PRINTF(2, 3);

/* Replaces an allocated string with a copy of `value`, which may be NULL. */
void text_replace(char **text, const char *value);

/* An allocated copy in lower case. */
char *text_lower(const char *text);

/* The length of the valid UTF-8 character that starts `bytes`, or 0. */
size_t text_utf8_length(const char *bytes, size_t size);

/*
 * An allocated copy that is one line of valid UTF-8. Terminal colour sequences are dropped, other
 * control characters become spaces and invalid bytes U+FFFD.
 */
char *text_printable(const char *bytes, size_t size);

/* A hash that is the same in every release (FNV-1a). */
uint64_t text_hash(const char *text);
uint64_t bytes_hash(const void *bytes, size_t size);
