/* One request over the control socket. */
#include "supervisor/cli/client.h"

#include <errno.h>

#include "lib/base/clock.h"
#include "lib/base/log.h"
#include "lib/base/wire.h"
#include "supervisor/store/state_folder.h"

#define ANSWER_WAIT_USEC (30 * USEC_PER_SEC)

int client_ask(const struct invocation *invocation, json_t *request, json_t **ret_data,
               char **error)
{
    CLEANUP(json_decrefp) json_t *kept = request;
    CLEANUP(freep) char *folder = state_folder_choose(invocation->state);
    CLEANUP(closep) int fd = state_folder_connect(folder, error);
    CLEANUP(json_decrefp) json_t *answer = NULL;

    if (fd < 0)
        return fd;

    int r = wire_send(fd, TAKE(kept));
    if (r == 0)
        r = wire_receive(fd, ANSWER_WAIT_USEC, &answer);
    if (r == -ETIMEDOUT)
        return fail(error, r, "the supervisor on %s has not answered in %s; it may be frozen",
                    folder, duration_text(ANSWER_WAIT_USEC).text);
    if (r < 0)
        return fail(error, r == -EPIPE || r == -ECONNRESET ? -ESRCH : r,
                    "the supervisor on %s ended before it answered", folder);
    *ret_data = json_incref(json_object_get(answer, "data"));
    if (!json_get_flag(answer, "ok"))
        return fail(error, -EREMOTE, "%s", json_get_text(answer, "error") ?: "it was refused");
    return 0;
}

json_t *client_get(const struct invocation *invocation, json_t *request)
{
    CLEANUP(json_decrefp) json_t *data = NULL;
    CLEANUP(freep) char *error = NULL;

    if (client_ask(invocation, request, &data, &error) == 0)
        return TAKE(data);
    log_error("%s", error);
    return NULL;
}
