/* `crunchbox run`. */
#include "base/log.h"
#include "cli/cli.h"
#include "daemon/state_folder.h"
#include "daemon/supervisor.h"

int cli_run(const struct invocation *invocation)
{
    CLEANUP(freep) char *folder = state_folder_choose(invocation->state);
    struct supervisor_options options = {
        .profile = invocation->operand,
        .state_folder = folder,
        .hardware = invocation->hardware,
        .listen = invocation->listen,
        .task_user = invocation->task_user,
        .web_user = invocation->web_user,
        .until_done = invocation->until_done,
    };

    return supervisor_run(&options);
}
