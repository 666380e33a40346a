/* The process and the channel of a BOINC host. */
#include "supervisor/kinds/boinc/host_process.h"

#include <errno.h>

#include "lib/base/alloc.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "supervisor/slots/spawn.h"

/* The client gives its tasks a minute to quit. */
#define QUIT_USEC (70 * USEC_PER_SEC)
/* A host that ignores an order to kill is itself killed, before the slot counts as stuck. */
#define ANSWER_USEC (KILL_WAIT_USEC * 3 / 4)

static void on_message(json_t *message, void *userdata)
{
    struct host_process *host = userdata;
    const json_t *event;
    size_t i;

    if (json_get_text(message, "error")) {
        text_replace(&host->failure, json_get_text(message, "error"));
        return;
    }
    if (json_object_get(message, "holds")) {
        host->hold.confirmed_serial = json_integer_value(json_object_get(message, "holds"));
        host->handlers->confirmed(host->userdata);
        return;
    }
    json_array_foreach(json_object_get(message, "events"), i, event)
        host->handlers->event(json_string_value(event) ?: "", host->userdata);
    json_decref(host->report);
    host->report = json_incref(message);
    if (host->is_quitting)
        return;

    text_replace(&host->failure, NULL);
    if (json_integer_value(json_object_get(message, "serial")) == host->serial)
        host->kill_usec = USEC_NEVER;
    host->handlers->reported(host->userdata);
}

static void on_closed(int error, void *userdata)
{
    struct host_process *host = userdata;

    if (error == -EBADMSG || error == -EMSGSIZE)
        task_kill(host->task);
}

static void on_output(const char *bytes, size_t size, void *userdata)
{
    struct host_process *host = userdata;

    lines_feed(&host->lines, bytes, size, host->handlers->line, host->userdata);
}

static void on_exited(bool success, const char *how, void *userdata)
{
    struct host_process *host = userdata;

    channel_drain(host->channel);
    host->is_quitting |= success;
    if (!host->is_quitting && !host->failure)
        host->failure = xasprintf("the host of the BOINC client %s", how);
    task_kill(host->task);
}

static void hang_up(struct host_process *host)
{
    task_free(TAKE(host->task));
    channel_free(TAKE(host->channel));
    json_decref(TAKE(host->order));
    json_decref(TAKE(host->report));
    client_settings_clear(&host->settings);
    client_hold_clear(&host->hold);
}

static void on_gone(void *userdata)
{
    struct host_process *host = userdata;

    lines_finish(&host->lines, host->handlers->line, host->userdata);
    hang_up(host);
    if (host->is_quitting)
        text_replace(&host->failure, NULL);
    host->handlers->ended(host->userdata);
}

void host_process_start(struct host_process *host, struct client_link *first)
{
    static const struct task_handlers handlers = {NULL, on_output, on_exited, on_gone};
    static const struct channel_handlers channel_handlers = {on_message, on_closed};
    const struct runner *runner = first->runner;
    CLEANUP(freep) char *program = path_of_program("crunchbox-boinc");
    CLEANUP(freep) char *name = xasprintf("%s/boinc", runner->launch->job);

    host->kill_usec = USEC_NEVER;
    host->is_quitting = false;
    host->is_killed = false;
    host->settings = request_client_settings(first, monitor_rig(runner->context->monitor));

    struct spawn spawn = {
        .name = name,
        .argv = (char *[]){program, NULL},
        .environment = host->settings.environment,
        .launch = runner->launch,
        .cards = host->settings.cards,
        .n_cards = host->settings.n_cards,
        .limits = request_limits(first),
        .handlers = &handlers,
        .channel_handlers = &channel_handlers,
        .message_size_max = CHANNEL_MESSAGE_MAX,
        .userdata = host,
    };
    if (spawn_task(runner->context, &spawn, &host->task, &host->channel, &host->failure) < 0)
        on_gone(host);
}

static bool is_to_kill(struct client_link *first)
{
    LINKS_FOREACH(link, first)
        if (link->must_kill)
            return true;
    return false;
}

static void await_kills(struct host_process *host, struct client_link *first, uint64_t now_usec)
{
    if (is_to_kill(first))
        host->kill_usec = MIN(host->kill_usec, now_usec + ANSWER_USEC);
}

void host_process_order(struct host_process *host, struct client_link *first, const char *name,
                        bool admits, bool cpu_is_hot, uint64_t now_usec)
{
    const struct rig *rig = monitor_rig(first->runner->context->monitor);
    CLEANUP(json_decrefp) json_t *order = request_order(first, rig, &host->settings);
    struct task_limits limits = request_limits(first);

    json_object_set_new(order, "name", json_text(name));
    json_object_set_new(order, "admits", json_boolean(admits));
    json_object_set_new(order, "cpu_is_hot", json_boolean(cpu_is_hot));
    if (json_equal(order, host->order))
        return;
    json_decref(host->order);
    host->order = json_copy(order);
    json_object_set_new(order, "serial", json_integer(++host->serial));
    channel_send(host->channel, TAKE(order));

    /* With no cpus at all it is only tidying up, and must not spread over the rig for that. */
    if (cpuset_count(&limits.cpus) > 0)
        task_set_limits(host->task, &limits);
    await_kills(host, first, now_usec);
}

void host_process_quit(struct host_process *host, uint64_t now_usec)
{
    if (host->is_quitting)
        return;
    host->is_quitting = true;
    host->kill_usec = now_usec + QUIT_USEC;
    channel_finish(host->channel);
}

uint64_t host_process_watch(struct host_process *host, struct client_link *first, uint64_t now_usec)
{
    uint64_t due_usec = client_hold_enforce(&host->hold, first, task_pid(host->task), host->serial,
                                            host->is_quitting, now_usec);

    /* A hold has stopped it in the middle of quitting. Unless others wait for it, it gets its time.
     */
    if (host->is_quitting && host->hold.is_overdue && !request_needs_a_task(first) &&
        !is_to_kill(first))
        host->kill_usec = now_usec + QUIT_USEC;
    /* It takes no more orders, and a slot's stop_timeout holds all the same. */
    if (host->is_quitting)
        await_kills(host, first, now_usec);
    if (now_usec < host->kill_usec)
        return MIN(host->kill_usec, due_usec);
    text_replace(&host->failure, "the BOINC client stopped answering, and was killed");
    host->is_killed = true;
    task_kill(host->task);
    return USEC_NEVER;
}

void host_process_clear(struct host_process *host)
{
    hang_up(host);
    free(TAKE(host->failure));
}
