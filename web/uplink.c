/* Questions to the supervisor, which answers them in order. */
#include "web/uplink.h"

#include <sys/queue.h>

#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "lib/loop/timer.h"

#define ANSWER_TIMEOUT_USEC (5 * USEC_PER_SEC)
#define PATIENCE_USEC (10 * USEC_PER_SEC)
#define ASK_AGAIN_USEC (50 * USEC_PER_MSEC)

struct question {
    TAILQ_ENTRY(question) link;
    json_t *message;
    uint64_t first_sent_usec;
    uint64_t sent_usec;
    uplink_handler handler; /* NULL once it has been called. */
    void *userdata;
};

TAILQ_HEAD(questions, question);

struct uplink {
    struct loop *loop;
    struct channel *channel;
    struct questions sent;
    struct questions deferred;
    struct timer *deadline;
    struct timer *ask_again;
    bool silent; /* An answer is overdue. Nothing is queued behind it, to be obeyed much later. */
};

static void conclude(struct question *question, json_t *answer)
{
    uplink_handler handler = TAKE(question->handler);

    if (handler)
        handler(answer, question->userdata);
}

static void give_up(struct question *question)
{
    CLEANUP(json_decrefp) json_t *refusal =
        json_pack("{s:b, s:s, s:s}", "ok", false, "code", "silent", "error",
                  "the supervisor does not answer; if that lasts, restart crunchbox");

    conclude(question, refusal);
}

static void question_free(struct question *question)
{
    json_decref(question->message);
    free(question);
}

static struct question *take_first(struct questions *questions)
{
    struct question *question = TAILQ_FIRST(questions);

    if (question)
        TAILQ_REMOVE(questions, question, link);
    return question;
}

static void watch_oldest(struct uplink *uplink)
{
    const struct question *oldest = TAILQ_FIRST(&uplink->sent);

    timer_set(uplink->deadline, oldest ? oldest->sent_usec + ANSWER_TIMEOUT_USEC : USEC_NEVER);
}

static void submit(struct uplink *uplink, struct question *question)
{
    if (uplink->silent) {
        give_up(question);
        question_free(question);
        return;
    }
    question->sent_usec = clock_now_usec();
    TAILQ_INSERT_TAIL(&uplink->sent, question, link);
    channel_send(uplink->channel, json_incref(question->message));
    watch_oldest(uplink);
}

static void on_ask_again(void *userdata)
{
    struct uplink *uplink = userdata;
    struct question *question;

    while ((question = take_first(&uplink->deferred)))
        submit(uplink, question);
}

/* The questions stay in line, since their answers may still come. */
static void on_deadline(void *userdata)
{
    struct uplink *uplink = userdata;

    uplink->silent = true;
    for (struct question *each = TAILQ_FIRST(&uplink->sent); each; each = TAILQ_NEXT(each, link))
        give_up(each);
}

static void defer(struct uplink *uplink, struct question *question)
{
    if (TAILQ_EMPTY(&uplink->deferred))
        timer_set_after(uplink->ask_again, ASK_AGAIN_USEC);
    TAILQ_INSERT_TAIL(&uplink->deferred, question, link);
}

static void on_answer(json_t *answer, void *userdata)
{
    struct uplink *uplink = userdata;
    struct question *question = take_first(&uplink->sent);

    if (!question)
        return;
    if (TAILQ_EMPTY(&uplink->sent))
        uplink->silent = false;
    watch_oldest(uplink);
    if (question->handler && text_same(json_get_text(answer, "code"), "later") &&
        clock_now_usec() < question->first_sent_usec + PATIENCE_USEC) {
        defer(uplink, question);
        return;
    }
    conclude(question, answer);
    question_free(question);
}

static void on_closed(int error, void *userdata)
{
    struct uplink *uplink = userdata;

    sd_event_exit(loop_event(uplink->loop), error < 0 ? EXIT_FAILURE : EXIT_SUCCESS);
}

int uplink_new(struct loop *loop, int fd, struct uplink **ret)
{
    static const struct channel_handlers handlers = {on_answer, on_closed};
    CLEANUP(uplink_freep) struct uplink *uplink = NEW(struct uplink);

    uplink->loop = loop;
    TAILQ_INIT(&uplink->sent);
    TAILQ_INIT(&uplink->deferred);
    uplink->deadline = timer_new(loop, on_deadline, uplink);
    uplink->ask_again = timer_new(loop, on_ask_again, uplink);

    int r = channel_new(loop, fd, CHANNEL_MESSAGE_MAX, &handlers, uplink, &uplink->channel);
    if (r < 0)
        return r;
    *ret = TAKE(uplink);
    return 0;
}

void uplink_ask(struct uplink *uplink, json_t *question, uplink_handler handler, void *userdata)
{
    struct question *entry = NEW(struct question);

    entry->message = question;
    entry->first_sent_usec = clock_now_usec();
    entry->handler = handler;
    entry->userdata = userdata;
    submit(uplink, entry);
}

void uplink_close(struct uplink *uplink)
{
    on_deadline(uplink);
    on_ask_again(uplink);
}

void uplink_free(struct uplink *uplink)
{
    struct question *question;

    if (!uplink)
        return;
    uplink_close(uplink);
    while ((question = take_first(&uplink->sent)))
        question_free(question);
    channel_free(uplink->channel);
    timer_free(uplink->deadline);
    timer_free(uplink->ask_again);
    free(uplink);
}
