/* Answers to the requests in docs/api.md. */
#pragma once

#include "base/json.h"

/* A control handler, given the supervisor. */
json_t *commands_answer(const json_t *request, void *supervisor);

/* Who may give a command, besides the control socket's owner. */
enum command_reach {
    REACH_SOCKET,   /* Nobody. */
    REACH_PASSWORD, /* The page's visitors who have the password. */
    REACH_READERS,  /* Whoever may see the page. */
};
enum command_reach commands_reach(const char *name);
