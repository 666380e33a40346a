/* The {words} that a profile may use in commands, paths and the environment. */
#pragma once

/* One value for each placeholder. NULL fills in nothing. */
struct placeholders {
    const char *gpu;
    const char *pci;
    const char *slot;
    const char *threads;
    const char *directory;
};

/* Allocates `text` filled in, in one pass. Other braces, such as a shell's, stay. */
char *placeholders_fill(const char *text, const struct placeholders *values);
