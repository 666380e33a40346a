/* Reading the kernel's files. CRUNCHBOX_SYSROOT names a folder that stands in for "/". */
#pragma once

#include <stdbool.h>

#include "lib/base/macros.h"

/* Allocates the place of a path that starts with "/". */
char *sysfs_path(const char *format, ...) PRINTF(1, 2);

/* Allocates the sorted list of the paths in `folder` that match `pattern`. */
char **sysfs_list(const char *folder, const char *pattern);

/* Allocates a file's text without the white space at its end, or returns NULL. */
char *sysfs_text(const char *folder, const char *name);

/* A file's number, decimal or with "0x". NaN if it has none. */
double sysfs_number(const char *folder, const char *name);

/* The whole number that follows `label` at the start of a line of `text`, which may be NULL. */
bool sysfs_field(const char *text, const char *label, unsigned long long *ret);
