/*
 * The pages of a database and its log, as bytes. Nothing is written and nothing locked. Closing
 * them drops the locks of any connection that this process has to the same file.
 */
#pragma once

#include "lib/base/macros.h"
#include "supervisor/store/salvage/log_frames.h"

struct pages {
    int fd;
    int log_fd;
    uint32_t size;
    uint32_t count; /* They are numbered from 1. */
    uint32_t n_in_file;
    struct log_frames frames;
    off_t *newest; /* By number: where the log has that page. 0 if it has not. */
};

/* Either path may be NULL. What is missing, or is no plain file, has no pages. */
int pages_open(const char *path, const char *log_path, struct pages **ret, char **error);
void pages_free(struct pages *pages);
DEFINE_CLEANUP(struct pages *, pages_free)

/* The newest copy of a page. What cannot be read is zero. */
void pages_read(const struct pages *pages, uint32_t number, uint8_t *bytes);

/* Gives the copies that newer ones have replaced, for `*cursor` from 0. Returns 0 at their end. */
uint32_t pages_read_older(const struct pages *pages, size_t *cursor, uint8_t *bytes);

/* Whether the log has lost frames, so that the pages may be of different ages. */
bool pages_are_mixed(const struct pages *pages);
