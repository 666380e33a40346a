/* The page's listening socket. */
#include "web/listener.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>

#include "lib/base/alloc.h"
#include "lib/base/host_port.h"
#include "lib/base/log.h"
#include "lib/base/text.h"

DEFINE_CLEANUP(struct addrinfo *, freeaddrinfo)

static int resolve(const char *address, struct addrinfo **ret, char **error)
{
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    CLEANUP(freep) char *host = NULL;
    const char *port = host_port_split(address, &host);

    if (!port)
        return fail(error, -EINVAL,
                    "cannot listen on \"%s\"; write HOST:PORT, like 127.0.0.1:8080 or [::1]:8080",
                    address);

    int r = getaddrinfo(host, port, &hints, ret);
    if (r != 0)
        return fail(error, -EINVAL, "cannot listen on %s: %s; use one of this machine's addresses",
                    address, gai_strerror(r));
    return 0;
}

static int open_socket(const struct addrinfo *place)
{
    CLEANUP(closep) int fd = socket(place->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    const int on = 1;
    const int off = 0;

    if (fd < 0)
        return -errno;
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));
    if (place->ai_family == AF_INET6)
        setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof(off));
    if (bind(fd, place->ai_addr, place->ai_addrlen) < 0 || listen(fd, SOMAXCONN) < 0)
        return -errno;
    return TAKE_FD(fd);
}

static const char *advice(int error)
{
    if (error == -EADDRINUSE)
        return "stop the program that has the port, or choose another with [web] listen";
    if (error == -EACCES)
        return "only root may use a port below 1024, so choose another with [web] listen";
    return "set [web] listen to one of this machine's addresses";
}

static char *url_of(int fd)
{
    struct sockaddr_storage place;
    socklen_t size = sizeof(place);
    char host[NI_MAXHOST] = "";
    char port[NI_MAXSERV] = "";

    getsockname(fd, (struct sockaddr *)&place, &size);
    getnameinfo((struct sockaddr *)&place, size, host, sizeof(host), port, sizeof(port),
                NI_NUMERICHOST | NI_NUMERICSERV);
    /* Browsers refuse the addresses that mean "all of them". */
    if (text_equal(host, "0.0.0.0") || text_equal(host, "::"))
        return xasprintf("http://127.0.0.1:%s/", port);
    return xasprintf(strchr(host, ':') ? "http://[%s]:%s/" : "http://%s:%s/", host, port);
}

int listener_open(const char *address, int *ret_fd, char **ret_url, char **error)
{
    CLEANUP(freeaddrinfop) struct addrinfo *places = NULL;

    int r = resolve(address, &places, error);
    if (r < 0)
        return r;

    int fd = -EADDRNOTAVAIL;
    for (const struct addrinfo *place = places; place; place = place->ai_next) {
        fd = open_socket(place);
        if (fd != -EADDRNOTAVAIL && fd != -EAFNOSUPPORT)
            break;
    }
    if (fd < 0)
        return fail(error, fd, "cannot listen on %s: %s; %s", address, strerror(-fd), advice(fd));
    *ret_fd = fd;
    *ret_url = url_of(fd);
    return 0;
}
