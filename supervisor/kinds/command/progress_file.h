/* Following a file that a task appends to, rewrites or replaces. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "lib/base/lines.h"

/* Zero-initialise it. */
struct progress_file {
    uint64_t stamp; /* Changes whenever the file does. 0 while there is none. */
    uint64_t inode;
    uint64_t size;
};

struct progress_line {
    bool is_new;        /* Written since the last look. */
    bool is_unfinished; /* It has no line ending, so more of it may follow. */
    bool is_growing;    /* It was so at the last look too. */
};

/*
 * Whether the file has changed since the last look. If it has, and there is a `handler`, that gets
 * the lines of its end, while `*line` describes each.
 */
bool progress_file_look(struct progress_file *file, const char *path, line_handler handler,
                        struct progress_line *line, void *userdata);

/* Completes "the file ...", or is NULL if nothing keeps it from being followed. */
const char *progress_file_obstacle(const char *path, bool is_read);
