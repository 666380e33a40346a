/* Waiting for a helper. */
#include "lib/child/dialogue.h"

#include <errno.h>

#include "lib/base/alloc.h"
#include "lib/base/clock.h"
#include "lib/base/log.h"
#include "lib/base/text.h"

#define DEATH_WAIT_USEC (10 * USEC_PER_SEC)
#define UNREAD_MAX 1024

struct dialogue {
    struct loop *loop;
    struct helper *helper; /* NULL unless it is alive. */
    uint64_t started_usec;
    json_t *unread;
    char *ending; /* Why no more messages will come, or NULL. */
};

void dialogue_interrupt(struct dialogue *dialogue, const char *why)
{
    if (!dialogue->ending)
        dialogue->ending = xstrdup(why);
}

static void on_message(json_t *message, void *userdata)
{
    struct dialogue *dialogue = userdata;

    if (json_array_size(dialogue->unread) >= UNREAD_MAX)
        dialogue_interrupt(dialogue, "the worker sent a flood of messages");
    if (!dialogue->ending)
        json_array_append(dialogue->unread, message);
}

static void on_exited(int status, void *userdata)
{
    struct dialogue *dialogue = userdata;
    CLEANUP(freep) char *how = xasprintf("the worker %s", exit_text(status).text);

    dialogue_interrupt(dialogue, how);
    helper_free(TAKE(dialogue->helper));
}

struct dialogue *dialogue_start(struct loop *loop, char *const *argv)
{
    static const struct helper_handlers handlers = {on_message, on_exited};
    struct dialogue *dialogue = NEW(struct dialogue);

    *dialogue =
        (struct dialogue){.loop = loop, .started_usec = clock_now_usec(), .unread = json_array()};

    int r = helper_start(loop, argv, &handlers, dialogue, &dialogue->helper);
    if (r < 0)
        error_set(&dialogue->ending, "cannot run %s: %s", argv[0], strerror(-r));
    return dialogue;
}

void dialogue_send(struct dialogue *dialogue, json_t *message)
{
    if (dialogue->helper)
        helper_send(dialogue->helper, message);
    else
        json_decref(message);
}

/* Handles one event. False at the deadline. */
static bool turn(struct dialogue *dialogue, uint64_t deadline_usec)
{
    uint64_t now_usec = clock_now_usec();

    if (now_usec >= deadline_usec)
        return false;

    int r = sd_event_run(loop_event(dialogue->loop), MIN(deadline_usec - now_usec, USEC_PER_HOUR));
    return r >= 0 || r == -EINTR;
}

json_t *dialogue_next(struct dialogue *dialogue, uint64_t deadline_usec)
{
    while (json_array_size(dialogue->unread) == 0 && !dialogue->ending) {
        uint64_t seconds = (clock_now_usec() - dialogue->started_usec) / USEC_PER_SEC;

        if (!turn(dialogue, deadline_usec))
            error_set(&dialogue->ending, "the worker gave no answer in %s",
                      duration_text(MAX(seconds, 1) * USEC_PER_SEC).text);
    }

    json_t *message = json_incref(json_array_get(dialogue->unread, 0));
    json_array_remove(dialogue->unread, 0);
    return message
               ?: json_pack("{s:s, s:o}", "type", "error", "message", json_text(dialogue->ending));
}

int dialogue_end(struct dialogue *dialogue)
{
    uint64_t deadline_usec = clock_now_usec() + DEATH_WAIT_USEC;

    if (dialogue->helper)
        helper_kill(dialogue->helper);
    while (dialogue->helper && turn(dialogue, deadline_usec))
        continue;

    int r = dialogue->helper ? -EBUSY : 0;
    helper_free(dialogue->helper);
    json_decref(dialogue->unread);
    free(dialogue->ending);
    free(dialogue);
    return r;
}
