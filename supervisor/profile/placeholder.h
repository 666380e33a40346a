/* The {words} that a profile may use in commands, paths and the environment. */
#pragma once

#include "lib/base/cpuset.h"

/* One value for each placeholder. NULL fills in nothing. */
struct placeholders {
    const char *gpu;
    const char *pci;
    const char *slot;
    const char *threads;
    const char *directory;
    const char *cpus; /* From placeholder_cpus(). */
};

/* Allocates "0,1,2,8": programs differ in how they write ranges, and all of them read this. */
char *placeholder_cpus(const struct cpuset *cpus);

/* Allocates `text` filled in, in one pass. Other braces, such as a shell's, stay. */
char *placeholders_fill(const char *text, const struct placeholders *values);

/* Whether placeholders_fill() would fill in the one called `name`, such as "slot". */
bool placeholder_is_used(const char *text, const char *name);

/* Allocates the first {word} that is nearly a placeholder and names the one meant, or is NULL. */
char *placeholder_find_misspelt(const char *text, const char **ret_meant);
