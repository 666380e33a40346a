/* Running a disposable worker as a task. */
#include "supervisor/kinds/kernel/one_shot.h"

#include "lib/base/alloc.h"
#include "lib/base/file.h"
#include "lib/base/strv.h"
#include "lib/base/text.h"
#include "supervisor/slots/spawn.h"

/* Takes `outcome`. The first one stands. */
static void conclude(struct one_shot *one_shot, json_t *outcome)
{
    if (one_shot->outcome) {
        json_decref(outcome);
        return;
    }
    one_shot->outcome = outcome;
    timer_set_after(one_shot->deadline, KILL_WAIT_USEC);
    if (one_shot->task)
        task_kill(one_shot->task);
}

void one_shot_end(struct one_shot *one_shot, const char *type, const char *why)
{
    conclude(one_shot, json_pack("{s:s, s:o}", "type", type, "message", json_text(why)));
}

static void on_message(json_t *message, void *userdata)
{
    struct one_shot *one_shot = userdata;

    if (one_shot->outcome)
        return;
    if (text_same(json_get_text(message, "type"), "progress")) {
        json_decref(one_shot->progress);
        one_shot->progress = json_incref(message);
        return;
    }
    conclude(one_shot, json_incref(message));
}

static void on_closed(int error, void *userdata)
{
    if (error < 0)
        one_shot_end(userdata, "error", "the worker sent something that is not a message");
}

static void on_deadline(void *userdata)
{
    struct one_shot *one_shot = userdata;

    if (!one_shot->outcome) {
        one_shot_end(one_shot, "error", "the worker ran out of time");
    } else if (one_shot->task) {
        one_shot->has_outlived_kill = true;
        one_shot->changed(one_shot->userdata);
    }
}

static void on_exited(bool success, const char *how, void *userdata)
{
    struct one_shot *one_shot = userdata;
    CLEANUP(freep) char *why = xasprintf("the worker %s", how);

    channel_drain(one_shot->channel);
    one_shot_end(one_shot, "error", why);
}

static void on_gone(void *userdata)
{
    struct one_shot *one_shot = userdata;

    task_free(TAKE(one_shot->task));
    one_shot->changed(one_shot->userdata);
}

static int start(struct one_shot *one_shot, const struct runner_context *context,
                 const struct one_shot_spec *spec, char **error)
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
        .userdata = one_shot,
    };
    return spawn_task(context, &spawn, &one_shot->task, &one_shot->channel, error);
}

struct one_shot *one_shot_start(const struct runner_context *context,
                                const struct one_shot_spec *spec)
{
    struct one_shot *one_shot = NEW(struct one_shot);
    CLEANUP(freep) char *error = NULL;

    one_shot->changed = spec->changed;
    one_shot->userdata = spec->userdata;
    one_shot->deadline = timer_new(context->loop, on_deadline, one_shot);
    timer_set_after(one_shot->deadline, spec->timeout_usec);
    if (start(one_shot, context, spec, &error) < 0)
        one_shot_end(one_shot, "error", error);
    return one_shot;
}

void one_shot_send(struct one_shot *one_shot, json_t *message)
{
    if (one_shot->task)
        channel_send(one_shot->channel, message);
    else
        json_decref(message);
}

bool one_shot_ended_in(const struct one_shot *one_shot, const char *type)
{
    return text_same(json_get_text(one_shot->outcome, "type"), type);
}

bool one_shot_is_stuck(const struct one_shot *one_shot)
{
    return one_shot && one_shot->task && one_shot->has_outlived_kill;
}

void one_shot_free(struct one_shot *one_shot)
{
    if (!one_shot)
        return;
    task_free(one_shot->task);
    channel_free(one_shot->channel);
    timer_free(one_shot->deadline);
    json_decref(one_shot->progress);
    json_decref(one_shot->outcome);
    free(one_shot);
}
