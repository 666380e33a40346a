/* Cuts a stream of bytes into lines, at CR as well as LF. */
#pragma once

#include <stddef.h>

/* A longer line arrives in pieces. */
#define LINE_SIZE_MAX 4096

/* Zero-initialise it. */
struct lines {
    char pending[LINE_SIZE_MAX];
    size_t size;
};

/* Gets no empty line, and no line ending. */
typedef void (*line_handler)(const char *line, size_t size, void *userdata);

void lines_feed(struct lines *lines, const char *bytes, size_t size, line_handler handler,
                void *userdata);

/* Delivers a last line that has no ending. */
void lines_finish(struct lines *lines, line_handler handler, void *userdata);
