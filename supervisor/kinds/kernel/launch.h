/* What a kernel job adds to a launch. */
#pragma once

#include "supervisor/slots/launch.h"

/* As in struct job_kind. */
void kernel_add_to_launch(struct launch *launch, const struct launch_request *request);
