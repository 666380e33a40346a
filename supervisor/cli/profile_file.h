/* A profile on the disk, for commands that look at it without running it. */
#pragma once

#include "supervisor/profile/profile.h"

/* Adds every mistake to `problems`. Fails with -ENOENT if the file is missing. */
int profile_file_load(const char *path, struct profile **ret, struct problems *problems);
