/* Serving the control socket. */
#include "supervisor/daemon/control.h"

#include <sys/socket.h>

#include "lib/base/alloc.h"

#define CONNECTIONS_MAX 128
#define REQUEST_SIZE_MAX 65536

struct connection {
    struct control *control;
    struct channel *channel; /* NULL: free. */
    uint64_t used;           /* The number of its last request among all. */
};

struct control {
    struct loop *loop;
    sd_event_source *sources[ADDRESS_NAME + 1];
    control_handler handler;
    void *userdata;
    uint64_t uses;
    struct connection connections[CONNECTIONS_MAX];
};

json_t *control_success(json_t *data)
{
    return json_pack("{s:b, s:o}", "ok", true, "data", data);
}

json_t *control_failure(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    CLEANUP(freep) char *message = xvasprintf(format, arguments);
    va_end(arguments);
    return json_pack("{s:b, s:o}", "ok", false, "error", json_text(message));
}

static void on_message(json_t *request, void *userdata)
{
    struct connection *connection = userdata;
    struct control *control = connection->control;

    connection->used = ++control->uses;
    channel_send(connection->channel, control->handler(request, control->userdata));
}

static void on_closed(int error, void *userdata)
{
    struct connection *connection = userdata;

    channel_free(TAKE(connection->channel));
    connection->used = 0;
}

/* A free place, else the one longest unused: clients that never leave cannot shut out a new one. */
static struct connection *make_room(struct control *control)
{
    struct connection *oldest = control->connections;

    for (size_t i = 1; i < CONNECTIONS_MAX; i++)
        if (control->connections[i].used < oldest->used)
            oldest = &control->connections[i];
    channel_free(TAKE(oldest->channel));
    return oldest;
}

static bool is_ours(int fd)
{
    struct ucred peer;

    return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof(peer)}) == 0 &&
           (peer.uid == 0 || peer.uid == geteuid());
}

static int on_connection(sd_event_source *source, int listen_fd, uint32_t events, void *userdata)
{
    static const struct channel_handlers handlers = {on_message, on_closed};
    struct control *control = userdata;
    int fd = accept4(listen_fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);

    if (fd >= 0 && source == control->sources[ADDRESS_NAME] && !is_ours(fd))
        closep(&fd);
    if (fd < 0)
        return 0;

    struct connection *connection = make_room(control);
    *connection = (struct connection){.control = control, .used = ++control->uses};
    channel_new(control->loop, fd, REQUEST_SIZE_MAX, &handlers, connection, &connection->channel);
    return 0;
}

struct control *control_new(struct loop *loop, control_handler handler, void *userdata)
{
    struct control *control = NEW(struct control);

    control->loop = loop;
    control->handler = handler;
    control->userdata = userdata;
    return control;
}

int control_serve(struct control *control, enum state_address address, int listen_fd)
{
    sd_event_source **source = &control->sources[address];

    *source = sd_event_source_disable_unref(*source);
    if (listen_fd < 0)
        return 0;
    return sd_event_add_io(loop_event(control->loop), source, listen_fd, EPOLLIN, on_connection,
                           control);
}

void control_free(struct control *control)
{
    if (!control)
        return;
    for (size_t i = 0; i < CONNECTIONS_MAX; i++)
        channel_free(control->connections[i].channel);
    for (size_t i = 0; i < ARRAY_SIZE(control->sources); i++)
        sd_event_source_disable_unref(control->sources[i]);
    free(control);
}
