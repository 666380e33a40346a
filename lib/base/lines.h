/*
 * Turns what a program writes to its terminal into lines of text. A line ends at CR or LF. One that
 * is redrawn, by backspaces or cursor codes, comes again each time. No escape code is left in it.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* A longer line arrives in pieces. */
#define LINE_SIZE_MAX 4096

enum lines_escape {
    ESCAPE_NONE,
    ESCAPE_BEGUN,
    ESCAPE_CONTROL, /* ESC [ */
    ESCAPE_TEXT,    /* ESC ], as for a window's title */
};

/* Zero-initialise it. */
struct lines {
    char pending[LINE_SIZE_MAX]; /* The open line, as a terminal would show it. */
    size_t size;
    bool has_news; /* It has not been delivered as it stands. */

    bool was_delivered;
    size_t cursor;
    size_t saved_cursor;
    enum lines_escape escape;
    size_t escape_number;
};

/* Gets no empty line, and no line ending. */
typedef void (*line_handler)(const char *line, size_t size, void *userdata);

void lines_feed(struct lines *lines, const char *bytes, size_t size, line_handler handler,
                void *userdata);

/* Delivers a last line that has no ending. */
void lines_finish(struct lines *lines, line_handler handler, void *userdata);
