/* A line of progress on standard error, if that is a terminal. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct progress_bar {
    const char *rate_unit;
    bool is_shown;
    uint64_t due_usec;
};

struct progress_bar progress_bar_start(const char *rate_unit);

/* `amount_done` is `fraction` of the whole, in what `rate` counts. */
void progress_bar_show(struct progress_bar *bar, double fraction, double rate, double amount_done);

/* The same bar, beside any text, and at once. */
void progress_bar_draw(const struct progress_bar *bar, double fraction, const char *text);

/* Wipes the line. */
void progress_bar_end(const struct progress_bar *bar);
