/* Command lines, which argp reads. */
#pragma once

#include <argp.h>
#include <stddef.h>

#include "lib/base/macros.h"

/* The key of an option that options_store() puts in that member. */
#define OPTION_KEY(type, member) (OPTION_KEY_BASE + (int)offsetof(type, member))
#define OPTION_KEY_BASE 256

/* A parser that sets a `const char *` for an option with a value, and a `bool` for one without. */
error_t options_store(int key, char *value, struct argp_state *state);

/*
 * Reads the words after `argv[0]` into `input`, and returns the operands. `name` is what the user
 * typed before them. It exits after printing the help, or with EXIT_USAGE.
 */
char **options_read(const struct argp *argp, const char *name, char **argv, void *input);

/* Says what is wrong, in words that follow the command's name, and returns EXIT_USAGE. */
int options_refuse(const char *command, const char *format, ...) PRINTF(2, 3);
