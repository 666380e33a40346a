/* Running a disposable worker as a task. */
#include "jobs/errand.h"

#include <errno.h>
#include <sys/socket.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/log.h"
#include "base/strv.h"
#include "base/text.h"
#include "hardware/visibility.h"
#include "loop/helper.h"

#define MESSAGE_SIZE_MAX ((size_t)1024 * 1024)

void errand_end(struct errand *errand, const char *type, const char *why)
{
    if (!errand->outcome)
        errand->outcome = json_pack("{s:s, s:o}", "type", type, "message", json_text(why));
    if (errand->task)
        task_kill(errand->task);
}

static void on_message(json_t *message, void *userdata)
{
    struct errand *errand = userdata;

    if (errand->outcome)
        return;
    if (text_same(json_get_text(message, "type"), "progress")) {
        json_decref(errand->progress);
        errand->progress = json_incref(message);
        return;
    }
    errand->outcome = json_incref(message);
    task_kill(errand->task);
}

static void on_closed(int error, void *userdata)
{
    if (error < 0)
        errand_end(userdata, "error", "the worker sent something that is not a message");
}

static void on_deadline(void *userdata)
{
    errand_end(userdata, "error", "the worker ran out of time");
}

static void ignore_start(void *userdata)
{
}

static void ignore_output(const char *bytes, size_t size, void *userdata)
{
}

static void on_exited(bool success, const char *how, void *userdata)
{
    struct errand *errand = userdata;
    CLEANUP(freep) char *why = xasprintf("the worker %s", how);

    channel_drain(errand->channel);
    errand_end(errand, "error", why);
}

static void on_gone(void *userdata)
{
    struct errand *errand = userdata;

    task_free(TAKE(errand->task));
    errand->changed(errand->userdata);
}

static int start(struct errand *errand, const struct runner_services *services,
                 const struct errand_spec *spec, char **error)
{
    static const struct channel_handlers channel_handlers = {on_message, on_closed};
    static const struct task_handlers handlers = {ignore_start, ignore_output, on_exited, on_gone};
    const struct launch *like = spec->like;
    const struct rig *rig = monitor_rig(services->monitor);
    CLEANUP(strv_freep) char **denied = visibility_foreign_nodes(rig, &like->gpu, like->has_gpu);
    CLEANUP(strv_freep) char **environment = helper_environment();
    CLEANUP(strv_freep) char **argv = NULL;
    int pair[2];

    STRV_FOREACH(assignment, like->environment)
        strv_put(&environment, *assignment);
    visibility_set_environment(rig, &like->gpu, like->has_gpu, &environment);
    strv_take(&argv, path_of_program("crunchbox-worker"));
    strv_extend(&argv, spec->words);
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
        return fail(error, -EIO, "cannot make a socket: %s", strerror(errno));

    CLEANUP(closep) int theirs = pair[1];
    int r = channel_new(services->loop, pair[0], MESSAGE_SIZE_MAX, &channel_handlers, errand,
                        &errand->channel);
    if (r < 0)
        return fail(error, r, "cannot watch a socket: %s", strerror(-r));

    struct task_spec task = {
        .name = spec->name,
        .argv = argv,
        .environment = environment,
        .directory = like->directory,
        .denied_devices = denied,
        .channel_fd = theirs,
        .limits = {.cpus = like->limits.cpus},
    };
    return task_start(services->confinement, &task, &handlers, errand, &errand->task, error);
}

struct errand *errand_start(const struct runner_services *services, const struct errand_spec *spec)
{
    struct errand *errand = NEW(struct errand);
    CLEANUP(freep) char *error = NULL;

    errand->changed = spec->changed;
    errand->userdata = spec->userdata;
    errand->deadline = timer_new(services->loop, on_deadline, errand);
    timer_set_after(errand->deadline, spec->timeout_usec);
    if (start(errand, services, spec, &error) < 0)
        errand_end(errand, "error", error);
    return errand;
}

void errand_send(struct errand *errand, json_t *message)
{
    if (errand->task)
        channel_send(errand->channel, message);
    else
        json_decref(message);
}

bool errand_ended_in(const struct errand *errand, const char *type)
{
    return text_same(json_get_text(errand->outcome, "type"), type);
}

void errand_free(struct errand *errand)
{
    if (!errand)
        return;
    task_free(errand->task);
    channel_free(errand->channel);
    timer_free(errand->deadline);
    json_decref(errand->progress);
    json_decref(errand->outcome);
    free(errand);
}
