/* Reads a task's output from a pseudo-terminal: on a pipe, programs hold it back for minutes. */
#include "supervisor/process/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <sys/ioctl.h>
#include <termios.h>

#include "lib/base/alloc.h"
#include "lib/loop/timer.h"

/* A task that takes more than this of our time in a period waits for the next one. */
#define BUDGET_USEC (4 * USEC_PER_MSEC)
#define PERIOD_USEC (50 * USEC_PER_MSEC)
/* What a turn of the loop costs outside our handler. */
#define TURN_USEC 15
#define READ_SIZE 4096
/* More than a terminal or pipe holds. Descendants may go on writing while we drain. */
#define DRAIN_SIZE_MAX ((size_t)256 * 1024)

struct output {
    int fd;
    sd_event_source *source;
    struct timer *resume;
    uint64_t period_end_usec;
    uint64_t spent_usec;
    output_handler handler;
    void *userdata;
};

/* It is nobody's controlling terminal, so it never sends a signal. */
static bool open_terminal(int ends[2])
{
    CLEANUP(closep) int ours = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
    struct termios modes;

    if (ours < 0 || unlockpt(ours) < 0)
        return false;

    CLEANUP(closep) int theirs = ioctl(ours, TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC);
    if (theirs < 0 || tcgetattr(theirs, &modes) < 0)
        return false;
    cfmakeraw(&modes);
    /* A program that asks a question there gets the end of input, and does not wait. */
    modes.c_cc[VMIN] = 0;
    if (tcsetattr(theirs, TCSANOW, &modes) < 0)
        return false;
    ioctl(theirs, TIOCSWINSZ, &(struct winsize){.ws_row = 50, .ws_col = 160});
    ends[0] = TAKE_FD(ours);
    ends[1] = TAKE_FD(theirs);
    return true;
}

/* The number of bytes delivered. */
static size_t read_once(struct output *output)
{
    char bytes[READ_SIZE];
    ssize_t size = read(output->fd, bytes, sizeof(bytes));

    if (size == 0 || (size < 0 && errno != EAGAIN && errno != EINTR))
        sd_event_source_set_enabled(output->source, SD_EVENT_OFF);
    else if (size > 0 && output->handler)
        output->handler(bytes, (size_t)size, output->userdata);
    return (size_t)MAX(size, 0);
}

static int on_readable(sd_event_source *source, int fd, uint32_t events, void *userdata)
{
    struct output *output = userdata;
    uint64_t start_usec = clock_now_usec();

    if (start_usec >= output->period_end_usec) {
        output->period_end_usec = start_usec + PERIOD_USEC;
        output->spent_usec = 0;
    }
    read_once(output);
    output->spent_usec += clock_now_usec() - start_usec + TURN_USEC;
    if (output->spent_usec >= BUDGET_USEC) {
        sd_event_source_set_enabled(source, SD_EVENT_OFF);
        timer_set(output->resume, output->period_end_usec);
    }
    return 0;
}

static void on_resume(void *userdata)
{
    output_listen(userdata);
}

int output_new(struct loop *loop, output_handler handler, void *userdata, struct output **ret,
               int *ret_task_fd)
{
    int ends[2];

    if (!open_terminal(ends) && pipe2(ends, O_CLOEXEC) < 0)
        return -errno;

    CLEANUP(closep) int task_fd = ends[1];
    struct output *output = NEW(struct output);
    output->fd = ends[0];
    output->resume = timer_new(loop, on_resume, output);
    output->handler = handler;
    output->userdata = userdata;
    fcntl(output->fd, F_SETFL, O_NONBLOCK);

    int r = sd_event_add_io(loop_event(loop), &output->source, output->fd, EPOLLIN, on_readable,
                            output);
    if (r < 0) {
        output_free(output);
        return r;
    }
    sd_event_source_set_enabled(output->source, SD_EVENT_OFF);
    *ret = output;
    *ret_task_fd = TAKE_FD(task_fd);
    return 0;
}

void output_listen(struct output *output)
{
    sd_event_source_set_enabled(output->source, SD_EVENT_ON);
}

void output_drain(struct output *output)
{
    size_t total = 0;

    for (size_t size; total < DRAIN_SIZE_MAX && (size = read_once(output)) > 0;)
        total += size;
}

void output_free(struct output *output)
{
    if (!output)
        return;
    sd_event_source_disable_unref(output->source);
    timer_free(output->resume);
    closep(&output->fd);
    free(output);
}
