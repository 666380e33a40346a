/* The worker's side of the protocol in catalog.h. */
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "base/wire.h"
#include "kernels/runtime/invocation.h"
#include "kernels/runtime/number.h"
#include "kernels/runtime/session.h"
#include "kernels/runtime/stop.h"
#include "loop/channel.h"

#define UNIT_SECONDS 60.0
#define PROGRESS_USEC (450 * USEC_PER_MSEC) /* It goes at the end of the step that passes this. */
#define CHECKPOINT_USEC (30 * USEC_PER_SEC)

/* A rate from less work than this says more about starting than about working. */
#define RATE_TRUSTED_SECONDS 1.0

struct server {
    struct session *session;
    uint64_t progress_due_usec; /* Across units, so that tiny ones cost no more messages. */
};

/* Takes `members`. Any failure means that the supervisor is gone, which reads as -EPIPE. */
static int tell(const char *type, json_t *members)
{
    json_t *message = json_pack("{s:s}", "type", type);

    json_object_update_new(message, members);
    return wire_send(CHANNEL_FD, message) < 0 ? -EPIPE : 0;
}

static int make_request(const struct worker_invocation *invocation, struct session_request *ret,
                        char **error)
{
    enum backend backend = invocation->backend;
    struct device_choice choice = {.rule = CHOOSE_CPU};

    if (invocation->gpus && pci_parse(invocation->gpus, &choice.pci, NULL) < 0)
        return fail(error, -EINVAL, "\"%s\" is not a PCI address", invocation->gpus);
    if (!invocation->gpus && backend == BACKEND_CUDA)
        return fail(error, -EINVAL, "the cuda back end needs a card; give the job \"gpus\"");

    if (invocation->gpus && !invocation->simulated)
        choice.rule = CHOOSE_CARD;
    else if (backend != BACKEND_OPENCL)
        backend = BACKEND_CPU;
    *ret = (struct session_request){
        .kernel = invocation->kernel,
        .args = invocation->args,
        .parameters = invocation->parameters,
        .backend = backend,
        .choice = choice,
    };
    return 0;
}

static int tell_ready(const struct session *session, const struct session_request *request)
{
    const char *notice = session->notice;

    if (request->choice.rule == CHOOSE_CARD && !session->device)
        notice = "the card is idle, because the job has backend = cpu; remove that, or \"gpus\"";
    return tell("ready",
                json_pack("{s:s, s:o, s:o}", "backend", backend_name(session->backend), "device",
                          json_text(session_device_name(session)), "notice", json_text(notice)));
}

static int tell_checkpoint(const struct session *session)
{
    return tell("checkpoint", json_pack("{s:o}", "checkpoint", session_checkpoint(session)));
}

static int tell_progress_if_due(struct server *server)
{
    const struct session *session = server->session;

    if (clock_now_usec() < server->progress_due_usec)
        return 0;
    server->progress_due_usec = clock_now_usec() + PROGRESS_USEC;
    return tell("progress", json_pack("{s:o, s:o}", "fraction", json_reading(session->fraction),
                                      "rate", json_reading(session->rate)));
}

static int take_unit(struct session *session, char **error)
{
    CLEANUP(json_decrefp) json_t *message = NULL;
    double rate = session->recent_seconds >= RATE_TRUSTED_SECONDS ? session->rate : 0;
    u128 size = session->kernel->unit_size(session->engine, rate, UNIT_SECONDS);

    int r = tell("next", json_pack("{s:o}", "size", number_to_json(size)));
    if (r < 0)
        return r;
    do
        r = wire_receive(CHANNEL_FD, USEC_NEVER, &message);
    while (r == -EINTR);
    if (r == -EPIPE)
        return r;
    if (r < 0 || !text_same(json_get_text(message, "type"), "unit"))
        return fail(error, -EBADMSG, "the supervisor sent something other than a unit");
    return session_begin(session, json_object_get(message, "unit"),
                         json_object_get(message, "checkpoint"), error);
}

/* Fails with -EINTR on a request to stop. */
static int finish_unit(struct server *server, char **error)
{
    struct session *session = server->session;
    uint64_t checkpoint_due_usec = clock_now_usec() + CHECKPOINT_USEC;

    for (;;) {
        int r = session_step(session, error) ?: tell_progress_if_due(server);
        if (r < 0 || session->finished)
            return r;
        if (stop_requested())
            return -EINTR;
        if (clock_now_usec() < checkpoint_due_usec)
            continue;
        checkpoint_due_usec = clock_now_usec() + CHECKPOINT_USEC;
        r = tell_checkpoint(session);
        if (r < 0)
            return r;
    }
}

/* Whatever ends the unit, the supervisor gets what was done of it. */
static int serve_unit(struct server *server, char **error)
{
    int r = take_unit(server->session, error);
    if (r < 0)
        return r;

    stop_defer();
    r = finish_unit(server, error);
    if (r == 0)
        r = tell("result", session_outcome(server->session));
    else
        tell_checkpoint(server->session);
    stop_allow();
    return r;
}

static int serve(struct server *server, const struct worker_invocation *invocation, char **error)
{
    struct session_request request;

    int r = stop_watch();
    if (r < 0)
        return fail(error, r, "cannot start a thread: %s", strerror(-r));
    r = make_request(invocation, &request, error);
    if (r < 0)
        return r;
    r = session_new(&request, &server->session, error);
    if (r < 0)
        return r;

    r = tell_ready(server->session, &request);
    while (r == 0)
        r = serve_unit(server, error);
    return r == -EPIPE ? 0 : r;
}

int worker_serve(const struct worker_invocation *invocation)
{
    CLEANUP(freep) char *error = NULL;
    struct server server = {0};
    struct stat channel;

    if (fstat(CHANNEL_FD, &channel) < 0 || !S_ISSOCK(channel.st_mode)) {
        log_error("serve needs a supervisor; use \"crunchbox run\" or \"crunchbox compute\"");
        return EXIT_USAGE;
    }
    /* Drivers run programs of their own. */
    fcntl(CHANNEL_FD, F_SETFD, FD_CLOEXEC);

    int r = serve(&server, invocation, &error);
    if (r < 0) {
        log_error("%s", error);
        tell("error", json_pack("{s:o}", "message", json_text(error)));
    }
    session_free(server.session);
    return r < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
