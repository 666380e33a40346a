/* A task in a cgroup of its own. */
#pragma once

#include "supervisor/process/group.h"
#include "supervisor/process/hierarchy.h"

/* Makes the group NAME.SERIAL, such as "fold-0.7". `hierarchy` must outlive it. */
int cgroup_new(struct hierarchy *hierarchy, const char *task_name, unsigned serial,
               struct group **ret, char **error);
