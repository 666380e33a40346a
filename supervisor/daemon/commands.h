/* Answers to the requests in docs/api.md. Both are control handlers, given the supervisor. */
#pragma once

#include "base/json.h"

/* For the control socket. */
json_t *commands_answer(const json_t *request, void *supervisor);

/* For the web process, which may only look. */
json_t *commands_answer_web(const json_t *request, void *supervisor);
