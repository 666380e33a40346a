/* Helpers that are no processes. */
#include "tests/fuzz/stage/helpers.h"

#include <sys/queue.h>

#include "lib/base/alloc.h"
#include "lib/base/strv.h"
#include "lib/base/text.h"
#include "tests/fuzz/stage/wrap.h"
#include "tests/fuzz/support/fuzz.h"

struct helper {
    LIST_ENTRY(helper) link;
    char **argv;
    const struct helper_handlers *handlers;
    void *userdata;
    json_t *heard;
};

static LIST_HEAD(, helper) helpers;

WRAP(int, helper_start, struct loop *loop, char *const *argv,
     const struct helper_handlers *handlers, void *userdata, struct helper **ret)
{
    struct helper *helper = NEW(struct helper);

    strv_extend(&helper->argv, argv);
    helper->handlers = handlers;
    helper->userdata = userdata;
    LIST_INSERT_HEAD(&helpers, helper, link);
    *ret = helper;
    return 0;
}

WRAP(void, helper_send, struct helper *helper, json_t *message)
{
    CHECK(json_is_object(message));
    json_decref(helper->heard);
    helper->heard = message;
}

WRAP(void, helper_finish, struct helper *helper)
{
}

/* It is stuck in a driver until the input has it exit. */
WRAP(void, helper_kill, struct helper *helper)
{
}

WRAP(void, helper_free, struct helper *helper)
{
    if (!helper)
        return;
    LIST_REMOVE(helper, link);
    strv_free(helper->argv);
    json_decref(helper->heard);
    free(helper);
}

struct helper *fake_helper_find(const char *word)
{
    for (struct helper *helper = LIST_FIRST(&helpers); helper; helper = LIST_NEXT(helper, link))
        STRV_FOREACH(argument, helper->argv)
            if (text_equal(*argument, word))
                return helper;
    return NULL;
}

json_t *fake_helper_heard(const struct helper *helper)
{
    return helper->heard;
}

void fake_helper_say(struct helper *helper, json_t *message)
{
    helper->handlers->message(message, helper->userdata);
}

void fake_helper_exit(struct helper *helper, int status)
{
    helper->handlers->exited(status, helper->userdata);
}
