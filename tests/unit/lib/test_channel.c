/* The two ends of a channel's life. tests/fuzz/channel.c covers its framing. */
#include "tests/unit/support/unit.h"

#include <errno.h>
#include <sys/socket.h>

#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "lib/loop/channel.h"

#define STILL_OPEN 1

struct server {
    struct loop *loop;
    struct channel *channel;
    int client_fd;
    size_t answer_size;
    int error;
};

static void on_message(json_t *message, void *userdata)
{
    struct server *server = userdata;
    CLEANUP(freep) char *text = xasprintf("%*s", (int)server->answer_size, "");

    channel_send(server->channel, json_pack("{s:s}", "a", text));
}

static void on_closed(int error, void *userdata)
{
    struct server *server = userdata;

    server->error = error;
    channel_free(TAKE(server->channel));
}

static void serve(struct server *server, const char *request)
{
    static const struct channel_handlers handlers = {on_message, on_closed};
    int pair[2];

    server->error = STILL_OPEN;
    assert_int_equal(loop_new(&server->loop), 0);
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, pair), 0);
    assert_int_equal(channel_new(server->loop, pair[0], 8, &handlers, server, &server->channel), 0);
    server->client_fd = pair[1];
    assert_int_equal(write(pair[1], request, strlen(request)), strlen(request));
}

static void run_until_idle(struct server *server)
{
    for (int turns = 0; sd_event_run(loop_event(server->loop), 0) > 0; turns++)
        assert_true(turns < 100);
}

static void server_clear(struct server *server)
{
    channel_free(server->channel);
    loop_free(server->loop);
    closep(&server->client_fd);
}

TEST(a_client_that_has_stopped_writing_gets_a_long_answer_whole)
{
    CLEANUP(server_clear) struct server server = {.answer_size = 2000000};
    char bytes[65536];
    size_t total = 0;
    ssize_t count;

    serve(&server, "{}\n");
    shutdown(server.client_fd, SHUT_WR);
    do {
        run_until_idle(&server);
        count = recv(server.client_fd, bytes, sizeof(bytes), MSG_DONTWAIT);
        total += (size_t)MAX(count, 0);
    } while (count > 0);
    assert_int_equal(total, server.answer_size + strlen("{\"a\":\"\"}\n"));
    assert_int_equal(server.error, 0);
}

TEST(a_client_that_leaves_with_its_answer_unread_ends_the_channel)
{
    CLEANUP(server_clear) struct server server = {.answer_size = 2000000};

    serve(&server, "{}\n");
    shutdown(server.client_fd, SHUT_WR);
    run_until_idle(&server);
    closep(&server.client_fd);
    run_until_idle(&server);
    assert_int_equal(server.error, 0);
}

TEST(a_message_past_the_limit_is_refused_even_if_it_comes_at_once)
{
    CLEANUP(server_clear) struct server server = {0};

    serve(&server, "{\"a\":123}\n");
    run_until_idle(&server);
    assert_int_equal(server.error, -EMSGSIZE);
}
