/* Asking the running supervisor. */
#pragma once

#include "lib/base/json.h"
#include "supervisor/cli/cli.h"

/*
 * Takes the caller's reference to `request`. Fails with -ESRCH if no supervisor runs, and with
 * -EREMOTE if it refuses. `*ret_data` is set whenever the answer has data, a refusal's too.
 */
int client_ask(const struct invocation *invocation, json_t *request, json_t **ret_data,
               char **error);

/* The same, for callers with nothing to add: reports a failure, and then returns NULL. */
json_t *client_get(const struct invocation *invocation, json_t *request);
