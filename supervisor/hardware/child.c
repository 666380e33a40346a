/* Children that may hang in a driver. */
#include "supervisor/hardware/child.h"

#include "lib/base/alloc.h"
#include "lib/base/strv.h"
#include "lib/base/text.h"
#include "lib/loop/timer.h"
#include "supervisor/hardware/protocol.h"

#define KILL_WAIT_USEC (5 * USEC_PER_SEC)

enum child_state {
    CHILD_IDLE,
    CHILD_UNSTARTED, /* The failure to start is yet to be reported. */
    CHILD_RUNNING,
    CHILD_KILLED,
};

struct child {
    struct loop *loop;
    char *title;
    char **argv;
    uint64_t patience_usec;
    const struct child_handlers *handlers;
    void *userdata;
    enum child_state state;
    struct helper *helper;
    struct timer *deadline;
    bool has_spoken;
    char *trouble;
};

static void set_trouble(struct child *child, char *trouble)
{
    free(child->trouble);
    child->trouble = trouble;
}

static void on_message(json_t *message, void *userdata)
{
    struct child *child = userdata;

    if (child->state == CHILD_RUNNING)
        timer_set_after(child->deadline, child->patience_usec);
    child->has_spoken = true;
    set_trouble(child, NULL);
    child->handlers->message(message, child->userdata);
}

static void end(struct child *child, bool has_failed)
{
    child->state = CHILD_IDLE;
    if (has_failed)
        child->handlers->failed(child->userdata);
    if (child->handlers->ended)
        child->handlers->ended(child->userdata);
}

static void on_exited(int status, void *userdata)
{
    struct child *child = userdata;
    bool crashed = child->state == CHILD_RUNNING && (status != 0 || !child->has_spoken);

    helper_free(TAKE(child->helper));
    timer_set(child->deadline, USEC_NEVER);
    if (crashed)
        set_trouble(child, xasprintf("%s %s", child->title, exit_text(status).text));
    end(child, crashed);
}

static void kill_for_silence(struct child *child)
{
    set_trouble(child, xasprintf("%s gave no answer in %s; a driver may be hung", child->title,
                                 duration_text(child->patience_usec).text));
    child->patience_usec = MIN(2 * child->patience_usec, PROBE_PATIENCE_MAX_USEC);
    child->state = CHILD_KILLED;
    helper_kill(child->helper);
    timer_set_after(child->deadline, KILL_WAIT_USEC);
}

static void on_deadline(void *userdata)
{
    struct child *child = userdata;

    switch (child->state) {
    case CHILD_IDLE:
        return;
    case CHILD_UNSTARTED:
        end(child, true);
        return;
    case CHILD_RUNNING:
        kill_for_silence(child);
        break;
    case CHILD_KILLED:
        set_trouble(child, xasprintf("%s is stuck in a driver and cannot be killed; a reboot is "
                                     "needed",
                                     child->title));
        break;
    }
    child->handlers->failed(child->userdata);
}

struct child *child_new(struct loop *loop, const char *title, const char *mode,
                        const char *argument, uint64_t patience_usec,
                        const struct child_handlers *handlers, void *userdata)
{
    struct child *child = NEW(struct child);

    child->loop = loop;
    child->title = xstrdup(title);
    strv_add(&child->argv, PROBE_PROGRAM);
    strv_add(&child->argv, mode);
    if (argument)
        strv_add(&child->argv, argument);
    child->patience_usec = patience_usec;
    child->handlers = handlers;
    child->userdata = userdata;
    child->deadline = timer_new(loop, on_deadline, child);
    return child;
}

void child_start(struct child *child)
{
    static const struct helper_handlers handlers = {on_message, on_exited};

    if (child->state != CHILD_IDLE)
        return;

    int r = helper_start(child->loop, child->argv, &handlers, child, &child->helper);
    if (r < 0)
        set_trouble(child,
                    xasprintf("%s cannot start " PROBE_PROGRAM ": %s", child->title, strerror(-r)));
    child->has_spoken = false;
    child->state = r < 0 ? CHILD_UNSTARTED : CHILD_RUNNING;
    timer_set_after(child->deadline, r < 0 ? 0 : child->patience_usec);
}

bool child_is_running(const struct child *child)
{
    return child->helper != NULL;
}

void child_send(struct child *child, json_t *message)
{
    helper_send(child->helper, message);
}

void child_finish(struct child *child)
{
    if (child->helper)
        helper_finish(child->helper);
}

const char *child_trouble(const struct child *child)
{
    return child->trouble;
}

void child_free(struct child *child)
{
    if (!child)
        return;
    helper_free(child->helper);
    timer_free(child->deadline);
    strv_free(child->argv);
    free(child->title);
    free(child->trouble);
    free(child);
}
