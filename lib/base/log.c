/* Messages on standard error. */
#include "lib/base/log.h"

#include <limits.h>
#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "lib/base/alloc.h"
#include "lib/base/text.h"

/* Enough for a reader that is merely slow, such as a serial console. */
#define PATIENCE_MSEC 100

static bool stderr_is_journal(void)
{
    const char *stream = getenv("JOURNAL_STREAM");
    struct stat status;
    char ours[48];

    if (!stream || fstat(STDERR_FILENO, &status) < 0)
        return false;
    snprintf(ours, sizeof(ours), "%llu:%llu", (unsigned long long)status.st_dev,
             (unsigned long long)status.st_ino);
    return strcmp(stream, ours) == 0;
}

void log_message(int priority, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    CLEANUP(freep) char *raw = xvasprintf(format, arguments);
    va_end(arguments);

    CLEANUP(freep) char *message = text_printable(raw, strlen(raw));
    if (stderr_is_journal())
        fprintf(stderr, "<%d>%s\n", priority, message);
    else
        fprintf(stderr, "crunchbox: %s\n", message);
}

/* O_NONBLOCK will not do: the shell that started us shares the open file. */
static ssize_t write_or_drop(void *cookie, const char *bytes, size_t size)
{
    struct pollfd reader = {.fd = STDERR_FILENO, .events = POLLOUT};
    bool *is_stuck = cookie;

    for (size_t done = 0; done < size;) {
        *is_stuck = poll(&reader, 1, *is_stuck ? 0 : PATIENCE_MSEC) == 0;

        ssize_t count = *is_stuck ? 0 : write(reader.fd, bytes + done, MIN(size - done, PIPE_BUF));
        if (count <= 0)
            break;
        done += (size_t)count;
    }
    return (ssize_t)size;
}

void log_never_wait(void)
{
    static bool is_stuck;
    FILE *stream = fopencookie(&is_stuck, "w", (cookie_io_functions_t){.write = write_or_drop});

    if (!stream)
        return;
    setlinebuf(stream);
    stderr = stream;
}

void error_set(char **error, const char *format, ...)
{
    va_list arguments;

    if (!error)
        return;
    va_start(arguments, format);
    char *message = xvasprintf(format, arguments);
    va_end(arguments);
    free(*error);
    *error = message;
}
