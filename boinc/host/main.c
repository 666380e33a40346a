/*
 * crunchbox-boinc: runs one stock BOINC client for a job, in the working directory, and does all
 * the talking to it, so that the supervisor waits for nothing and reads no XML.
 */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

#include "base/log.h"
#include "base/text.h"
#include "base/wire.h"
#include "boinc/host/client.h"
#include "boinc/host/folder.h"
#include "boinc/host/host.h"
#include "boinc/host/rpc.h"
#include "boinc/host/seating.h"
#include "boinc/host/state.h"
#include "cli/cli.h"
#include "loop/channel.h"

#define ROUND_MSEC 1000
#define CONNECT_MSEC 20
/* The client would wait a minute for a task that does not answer its request to quit. */
#define TASKS_QUIT_USEC (15 * USEC_PER_SEC)
/* BOINC's runtime never answers while it is suspended, but the task may be saving its work. */
#define SUSPENDED_QUIT_USEC (6 * USEC_PER_SEC)
#define ORDER_WAIT_USEC (30 * USEC_PER_SEC)
/* It looks for cards first, which a sick driver can make endless. */
#define CONNECT_WAIT_USEC (5 * USEC_PER_MIN)

static int take_order(struct host *host, uint64_t timeout_usec)
{
    CLEANUP(json_decrefp) json_t *message = NULL;
    struct order *order;

    int r = wire_receive(CHANNEL_FD, timeout_usec, &message);
    if (r >= 0)
        r = order_from_json(message, host->order, &order);
    if (r < 0)
        return r;
    order_free(host->order);
    host->order = order;
    return 0;
}

/* Until an order comes, the client prints something, or the time is up. -EPIPE: we are to quit. */
static int wait_for_news(struct host *host, struct client *client, int timeout_msec)
{
    struct pollfd sources[] = {{CHANNEL_FD, POLLIN, 0}, {client->output_fd, POLLIN, 0}};

    poll(sources, ARRAY_SIZE(sources), timeout_msec);
    if (sources[1].revents)
        client_relay(client, host->order);
    return sources[0].revents ? take_order(host, ORDER_WAIT_USEC) : 0;
}

static int connect_to_client(struct host *host, struct client *client, const char *password)
{
    uint64_t deadline_usec = clock_now_usec() + CONNECT_WAIT_USEC;

    while (!client_has_ended(client) && clock_now_usec() < deadline_usec) {
        int r = rpc_connect(password);
        if (r != -ENOENT && r != -ECONNREFUSED)
            return host->rpc_fd = r;
        r = wait_for_news(host, client, CONNECT_MSEC);
        if (r < 0)
            return r;
    }
    return -ETIMEDOUT;
}

static int do_round(struct host *host, struct client *client)
{
    int r = host_observe(host);

    if (r >= 0)
        r = host_steer(host);
    if (r < 0)
        return r == -EPIPE ? -ECONNRESET : r;
    r = wire_send(CHANNEL_FD, host_report(host));
    return r < 0 ? -EPIPE : wait_for_news(host, client, ROUND_MSEC);
}

/* Whether it has ended by then. */
static bool await_end(struct host *host, struct client *client, uint64_t deadline_usec)
{
    while (!client_has_ended(client) && clock_now_usec() < deadline_usec) {
        poll(&(struct pollfd){client->output_fd, POLLIN, 0}, 1, CONNECT_MSEC);
        client_relay(client, host->order);
    }
    return client_has_ended(client);
}

/* One that never had a seat has nothing to save, and must not begin now. */
static void release_held_tasks(struct host *host)
{
    for (struct run *run = host->runs; run; run = run->next)
        if (run->held_since_usec > 0)
            brood_signal(&run->brood, run->pid,
                         seating_placement(host->order, run).n_seats > 0 ? SIGCONT : SIGKILL);
}

static void kill_suspended_tasks(const struct host *host, const struct client *client)
{
    CLEANUP(brood_clear) struct brood brood = {0};

    XML_FOREACH(result, host->state, "result") {
        pid_t pid = (pid_t)xml_number(result, "pid");
        struct proc_stat status;

        if (result_is_put_aside(result) && proc_stat(pid, &status) == 0 &&
            status.parent == client->pid)
            brood_signal(&brood, pid, SIGKILL);
    }
}

/* The supervisor kills us all if this takes too long. */
static void end_client(struct host *host, struct client *client)
{
    CLEANUP(brood_clear) struct brood tasks = {0};
    uint64_t start_usec = clock_now_usec();

    if (client_has_ended(client))
        return;
    kill(client->pid, SIGTERM);
    release_held_tasks(host);
    if (!await_end(host, client, start_usec + SUSPENDED_QUIT_USEC))
        kill_suspended_tasks(host, client);
    if (!await_end(host, client, start_usec + TASKS_QUIT_USEC))
        brood_kill_descendants(&tasks, client->pid);
    await_end(host, client, USEC_NEVER);
}

static int explain_loss(struct host *host, struct client *client, int code, char **error)
{
    /* Its socket closes a moment before it can be reaped. */
    if (await_end(host, client, clock_now_usec() + USEC_PER_SEC))
        return fail(error, code, "the BOINC client %s", exit_text(client->status).text);
    return fail(error, code, "the BOINC client does not answer: %s", strerror(-code));
}

static int serve(struct host *host, char **error)
{
    CLEANUP(freep) char *password = NULL;
    struct client client = {0};

    CLEANUP(closep) int lock_fd = folder_lock(error);
    int r = lock_fd < 0 ? lock_fd : folder_prepare(host->order, host->switching, &password, error);
    if (r >= 0)
        r = client_start(&client, error);
    if (r < 0)
        return r;

    if (json_object_size(host->switching) > 0)
        json_array_append_new(
            host->events,
            json_string("the change of \"app_info\" waits until the tasks that are here are done"));
    r = connect_to_client(host, &client, password);
    while (r >= 0 && !host_needs_new_client(host))
        r = do_round(host, &client);
    if (r < 0 && r != -EPIPE)
        return explain_loss(host, &client, r, error);
    end_client(host, &client);
    return 0;
}

static void host_clear(struct host *host)
{
    while (host->runs) {
        struct run *run = host->runs;

        host->runs = run->next;
        run_free(run);
    }
    closep(&host->rpc_fd);
    order_free(host->order);
    xml_free(host->state);
    json_decref(host->news);
    json_decref(host->switching);
    json_decref(host->endings);
    json_decref(host->events);
    json_decref(host->strikes);
}

static void do_nothing(int number)
{
}

int main(int argc, char **argv)
{
    CLEANUP(freep) char *error = NULL;
    CLEANUP(host_clear)
    struct host host = {
        .rpc_fd = -1,
        .state_is_stale = true,
        .news = json_object(),
        .switching = json_object(),
        .endings = json_object(),
        .events = json_array(),
        .strikes = json_object(),
    };

    umask(0077);
    /* Unlike SIG_IGN, a handler is not passed on to the client. */
    signal(SIGPIPE, do_nothing);
    if (fcntl(CHANNEL_FD, F_SETFD, FD_CLOEXEC) < 0 || take_order(&host, ORDER_WAIT_USEC) < 0) {
        log_error("crunchbox-boinc is started by \"crunchbox run\", for a job with \"boinc\"");
        return EXIT_USAGE;
    }
    if (serve(&host, &error) == 0)
        return EXIT_SUCCESS;
    log_error("%s", error);
    wire_send(CHANNEL_FD, json_pack("{so}", "error", json_text(error)));
    return EXIT_FAILURE;
}
