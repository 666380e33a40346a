/* JSON lines over a blocking socket. */
#include "lib/base/wire.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <sys/socket.h>

#include "lib/base/alloc.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"

#define READ_SIZE 65536
#define MESSAGE_MAX (64 * 1024 * 1024)

int wire_send(int fd, json_t *message)
{
    CLEANUP(freep) char *line = json_line(message);

    json_decref(message);
    text_append(&line, "\n");
    for (size_t done = 0, size = strlen(line); done < size;) {
        ssize_t count = send(fd, line + done, size - done, MSG_NOSIGNAL);

        if (count < 0 && errno != EINTR)
            return -errno;
        done += (size_t)MAX(count, 0);
    }
    return 0;
}

static int wait_readable(int fd, uint64_t deadline_usec)
{
    struct pollfd wanted = {.fd = fd, .events = POLLIN};
    uint64_t now_usec = clock_now_usec();
    uint64_t left_usec = deadline_usec > now_usec ? deadline_usec - now_usec : 0;
    int timeout_msec = (int)MIN(left_usec / USEC_PER_MSEC, INT_MAX);

    int r = poll(&wanted, 1, deadline_usec == USEC_NEVER ? -1 : timeout_msec);
    if (r < 0)
        return -errno;
    return r == 0 ? -ETIMEDOUT : 0;
}

/* Reads up to the end of a line at most. Returns how many bytes. */
static ssize_t read_within_line(int fd, char *bytes)
{
    ssize_t count = recv(fd, bytes, READ_SIZE, MSG_PEEK);

    if (count <= 0)
        return count < 0 && errno != ECONNRESET ? -errno : -EPIPE;

    const char *end = memchr(bytes, '\n', (size_t)count);
    count = recv(fd, bytes, (size_t)(end ? end - bytes + 1 : count), 0);
    return count > 0 ? count : -EPIPE;
}

int wire_receive(int fd, uint64_t timeout_usec, json_t **ret)
{
    uint64_t deadline_usec = usec_add(clock_now_usec(), timeout_usec);
    CLEANUP(freep) char *line = NULL;
    size_t size = 0;

    while (size == 0 || line[size - 1] != '\n') {
        int r = wait_readable(fd, deadline_usec);
        if (r == -EINTR && size > 0)
            continue;
        if (r < 0)
            return r;

        line = xreallocarray(line, size + READ_SIZE, 1);
        ssize_t count = read_within_line(fd, line + size);
        if (count < 0)
            return (int)count;
        size += (size_t)count;
        if (size > MESSAGE_MAX)
            return -EBADMSG;
    }

    CLEANUP(json_decrefp) json_t *message = json_loadb(line, size, 0, NULL);
    if (!json_is_object(message))
        return -EBADMSG;
    *ret = TAKE(message);
    return 0;
}
