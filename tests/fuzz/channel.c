/* For libFuzzer: any bytes into a channel. How they are cut into writes must make no difference. */
#include "lib/loop/channel.h"

#include <errno.h>
#include <sys/socket.h>

#include "lib/base/file.h"
#include "lib/base/text.h"
#include "tests/fuzz/support/fuzz.h"

#define MESSAGE_SIZE_MAX 200
#define STILL_OPEN 1

struct outcome {
    json_t *messages;
    int error;
};

static void on_message(json_t *message, void *userdata)
{
    struct outcome *outcome = userdata;

    CHECK(outcome->error == STILL_OPEN);
    json_array_append(outcome->messages, message);
}

static void on_closed(int error, void *userdata)
{
    struct outcome *outcome = userdata;

    CHECK(outcome->error == STILL_OPEN);
    outcome->error = error;
}

/* What channel.h promises. A last line without its end was cut short, and is no message. */
static struct outcome predict(struct piece rest)
{
    struct outcome outcome = {json_array(), 0};
    const char *end = rest.bytes + rest.size;

    for (struct piece line; outcome.error == 0 && fuzz_cut(&rest, '\n', &line);) {
        CLEANUP(json_decrefp) json_t *message = fuzz_json(line);

        if (line.size > MESSAGE_SIZE_MAX)
            outcome.error = -EMSGSIZE;
        else if (line.bytes + line.size == end)
            break;
        else if (json_is_object(message))
            json_array_append(outcome.messages, message);
        else
            outcome.error = -EBADMSG;
    }
    return outcome;
}

static void check_in_writes_of(size_t step, struct piece input, struct outcome expected)
{
    static const struct channel_handlers handlers = {on_message, on_closed};
    static struct loop *loop;
    struct outcome outcome = {json_array(), STILL_OPEN};
    struct channel *channel;
    int pair[2];

    CHECK(loop || loop_new(&loop) == 0);
    CHECK(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) == 0);
    CHECK(channel_new(loop, pair[0], MESSAGE_SIZE_MAX, &handlers, &outcome, &channel) == 0);
    for (size_t at = 0; at < input.size && outcome.error == STILL_OPEN; at += step) {
        CHECK(file_write_all(pair[1], input.bytes + at, MIN(step, input.size - at)) == 0);
        channel_drain(channel);
    }
    close(pair[1]);
    channel_drain(channel);
    CHECK(outcome.error == expected.error && json_equal(outcome.messages, expected.messages));
    channel_free(channel);
    json_decref(outcome.messages);
}

/* What one process has understood, the next must too. */
static void check_passes_on(const json_t *message)
{
    CLEANUP(freep) char *line = json_line(message);
    CLEANUP(json_decrefp) json_t *again = json_loads(line, 0, NULL);

    CHECK(!strchr(line, '\n') && json_object_size(again) == json_object_size(message));
    fuzz_accepted();
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct piece input = {(const char *)bytes, size};
    struct outcome expected = predict(input);

    check_in_writes_of(37, input, expected);
    check_in_writes_of(65536, input, expected);
    for (size_t i = 0; i < json_array_size(expected.messages); i++)
        check_passes_on(json_array_get(expected.messages, i));
    json_decref(expected.messages);
    return 0;
}
