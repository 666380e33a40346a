/* Running a disposable worker as a task. */
#include "supervisor/kinds/kernel/one_shot.h"

#include "lib/base/alloc.h"
#include "lib/base/file.h"
#include "lib/base/strv.h"
#include "lib/base/text.h"
#include "supervisor/slots/spawn.h"

/* Takes `outcome`. The first one stands. */
static void conclude(struct errand *errand, json_t *outcome)
{
    if (errand->outcome) {
        json_decref(outcome);
        return;
    }
    errand->outcome = outcome;
    timer_set_after(errand->deadline, KILL_WAIT_USEC);
    if (errand->task)
        task_kill(errand->task);
}

void errand_end(struct errand *errand, const char *type, const char *why)
{
    conclude(errand, json_pack("{s:s, s:o}", "type", type, "message", json_text(why)));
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
    conclude(errand, json_incref(message));
}

static void on_closed(int error, void *userdata)
{
    if (error < 0)
        errand_end(userdata, "error", "the worker sent something that is not a message");
}

static void on_deadline(void *userdata)
{
    struct errand *errand = userdata;

    if (!errand->outcome) {
        errand_end(errand, "error", "the worker ran out of time");
    } else if (errand->task) {
        errand->has_outlived_kill = true;
        errand->changed(errand->userdata);
    }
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
    static const struct task_handlers handlers = {.exited = on_exited, .gone = on_gone};
    const struct launch *like = spec->like;
    CLEANUP(strv_freep) char **argv = NULL;

    strv_take(&argv, path_of_program("crunchbox-worker"));
    strv_extend(&argv, spec->words);

    struct spawn spawn = {
        .name = spec->name,
        .argv = argv,
        .environment = like->environment,
        .launch = like,
        .cards = &like->gpu,
        .n_cards = like->has_gpu,
        .limits = {.cpus = like->limits.cpus},
        .handlers = &handlers,
        .channel_handlers = &channel_handlers,
        .message_size_max = WORKER_MESSAGE_MAX,
        .userdata = errand,
    };
    return spawn_task(services, &spawn, &errand->task, &errand->channel, error);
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

bool errand_is_stuck(const struct errand *errand)
{
    return errand && errand->task && errand->has_outlived_kill;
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
