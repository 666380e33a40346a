/* The lock files that a crashed program leaves in its directory. */
#pragma once

#include "supervisor/slots/launch.h"

/* Allocates the names of those that exist, as "a.lck, b.lck", or returns NULL. */
char *locks_find(const struct launch *launch);

/* The same, and removes them. The caller knows that no live process can hold one. */
char *locks_remove(const struct launch *launch);
