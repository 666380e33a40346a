/*
 * Usage: http-clients PORT PATH CLIENTS SECONDS
 * Each client keeps a connection to 127.0.0.1 and asks again as soon as it has its answer. Prints
 * the microseconds that each answer took, and fails if any is not a 200.
 */
#include <arpa/inet.h>
#include <err.h>
#include <inttypes.h>
#include <sys/epoll.h>

#include "lib/base/alloc.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"

#define LENGTH_HEADER "Content-Length: "

struct client {
    int fd;
    uint64_t asked_usec;
    size_t n_missing; /* 0 until the headers have come. */
};

static void ask(struct client *client, const char *request)
{
    client->asked_usec = clock_now_usec();
    if (write(client->fd, request, strlen(request)) < 0)
        err(1, "write");
}

/* Whether the answer is now whole. Its headers come in one piece. */
static bool receive(struct client *client)
{
    static char bytes[1 << 18];
    ssize_t count = read(client->fd, bytes, sizeof(bytes) - 1);

    if (count <= 0)
        errx(1, "the server hung up");
    if (client->n_missing == 0) {
        bytes[count] = '\0';

        const char *length = strstr(bytes, LENGTH_HEADER);
        const char *body = strstr(bytes, "\r\n\r\n");
        if (!text_after(bytes, "HTTP/1.1 200") || !length || !body)
            errx(1, "%.200s", bytes);
        client->n_missing = strtoul(length + strlen(LENGTH_HEADER), NULL, 10) + (body + 4 - bytes);
    }
    client->n_missing -= (size_t)count;
    return client->n_missing == 0;
}

static void join(struct client *client, uint16_t port, int epoll_fd)
{
    struct sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {0}};
    struct epoll_event event = {EPOLLIN, {.ptr = client}};

    client->fd = socket(AF_INET, SOCK_STREAM, 0);
    if (connect(client->fd, (struct sockaddr *)&address, sizeof(address)) < 0 ||
        epoll_ctl(epoll_fd, EPOLL_CTL_ADD, client->fd, &event) < 0)
        err(1, "connect");
}

int main(int argc, char **argv)
{
    if (argc != 5)
        errx(2, "usage: http-clients PORT PATH CLIENTS SECONDS");

    CLEANUP(freep) char *request = xasprintf("GET %s HTTP/1.1\r\nHost: localhost\r\n\r\n", argv[2]);
    size_t n_busy = strtoul(argv[3], NULL, 10);
    CLEANUP(freep) struct client *clients = xcalloc(n_busy, sizeof(*clients));
    uint64_t end_usec = clock_now_usec() + strtoul(argv[4], NULL, 10) * USEC_PER_SEC;
    int epoll_fd = epoll_create1(0);
    struct epoll_event event;

    for (size_t i = 0; i < n_busy; i++) {
        join(&clients[i], (uint16_t)strtoul(argv[1], NULL, 10), epoll_fd);
        ask(&clients[i], request);
    }
    while (n_busy > 0 && epoll_wait(epoll_fd, &event, 1, -1) == 1) {
        struct client *client = event.data.ptr;

        if (!receive(client))
            continue;
        printf("%" PRIu64 "\n", clock_now_usec() - client->asked_usec);
        if (clock_now_usec() < end_usec)
            ask(client, request);
        else
            n_busy--;
    }
    return n_busy > 0;
}
