/* Drawing the progress bar. */
#include "lib/base/progress_bar.h"

#include <stdio.h>
#include <sys/ioctl.h>

#include "lib/base/alloc.h"
#include "lib/base/clock.h"

#define REDRAW_USEC (90 * USEC_PER_MSEC)
#define SECONDS_SHOWN_MAX 1e12
#define WIPE "\r\033[K"

static const char full[] = "##############################";

struct progress_bar progress_bar_start(const char *rate_unit)
{
    return (struct progress_bar){.rate_unit = rate_unit, .is_shown = isatty(STDERR_FILENO)};
}

static int count_columns(void)
{
    struct winsize size;

    return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

void progress_bar_draw(const struct progress_bar *bar, double fraction, const char *text)
{
    int width = sizeof(full) - 1;
    CLEANUP(freep) char *line = xasprintf("[%-*.*s] %3d%%  %s", width, (int)(fraction * width),
                                          full, (int)(fraction * 100), text);

    /* A line that wraps could not be wiped. */
    if (bar->is_shown)
        fprintf(stderr, WIPE "%.*s", count_columns() - 1, line);
}

void progress_bar_show(struct progress_bar *bar, double fraction, double rate, double amount_done)
{
    if (!bar->is_shown || fraction <= 0 || rate <= 0 || clock_now_usec() < bar->due_usec)
        return;
    bar->due_usec = clock_now_usec() + REDRAW_USEC;

    double seconds_left = MIN((amount_done / fraction - amount_done) / rate, SECONDS_SHOWN_MAX);
    CLEANUP(freep) char *text =
        xasprintf("%.2e %s  %s left", rate, bar->rate_unit,
                  duration_text((uint64_t)(seconds_left + 1) * USEC_PER_SEC).text);

    progress_bar_draw(bar, fraction, text);
}

void progress_bar_end(const struct progress_bar *bar)
{
    if (bar->is_shown)
        fputs(WIPE, stderr);
}
