/* The owner's orders to the rig, a job, a slot or a card. Each has taken effect when it answers. */
#pragma once

#include "supervisor/daemon/supervisor.h"

json_t *order_command_pause(struct supervisor *supervisor, const json_t *request);
json_t *order_command_resume(struct supervisor *supervisor, const json_t *request);
json_t *order_command_drain(struct supervisor *supervisor, const json_t *request);
json_t *order_command_restart(struct supervisor *supervisor, const json_t *request);
