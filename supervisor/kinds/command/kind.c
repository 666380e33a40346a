/* Jobs with `command` or `preset`. */
#include "supervisor/profile/kind.h"

extern const struct runner_type command_runner_type;

const struct job_kind command_kind = {
    .name = "command",
    .runner = &command_runner_type,
};
