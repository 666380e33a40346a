/* SQLite's write-ahead log, read without SQLite, which stops at the first frame that is damaged. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct log_frame {
    uint32_t page;
    off_t offset; /* Of the page's bytes. */
};

struct log_frames {
    struct log_frame *items; /* The intact ones up to the last commit, oldest first. */
    size_t count;
    size_t n_unbroken; /* How many of them SQLite would read. */
};

void log_frames_read(int fd, uint32_t page_size, struct log_frames *ret);
void log_frames_clear(struct log_frames *frames);

/* Whether the file starts as a log does. */
bool log_has_header(int fd);
