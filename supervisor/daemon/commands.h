/* Answers to the requests in docs/api.md. */
#pragma once

#include "lib/base/json.h"
#include "supervisor/store/logs/scrub.h"

struct supervisor;

/* A control handler, given the supervisor. It answers as to the owner. */
json_t *commands_answer(const json_t *request, void *supervisor);

/* No other way leads to an answer, so none goes out unscrubbed. */
json_t *commands_answer_for(struct supervisor *supervisor, const json_t *request,
                            enum audience audience);

/* Who may give a command, besides the control socket's owner. */
enum command_reach {
    REACH_SOCKET,   /* Nobody. */
    REACH_PASSWORD, /* The page's visitors who have the password. */
    REACH_READERS,  /* Whoever may see the page. */
    REACH_OUTPUT,   /* Likewise, and with the password they also get what programs printed. */
};
enum command_reach commands_reach(const char *name);
