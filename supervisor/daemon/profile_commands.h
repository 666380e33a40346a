/* The requests that show and edit the profile, as docs/api.md describes them. */
#pragma once

#include "supervisor/daemon/supervisor.h"

json_t *profile_command_show(struct supervisor *supervisor, const json_t *request);
json_t *profile_command_preview(struct supervisor *supervisor, const json_t *request);
json_t *profile_command_apply(struct supervisor *supervisor, const json_t *request);
