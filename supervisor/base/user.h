/* The unprivileged users that tasks and the web process run as. */
#pragma once

#include <sys/types.h>

#include "base/macros.h"

struct user {
    char *name;
    uid_t uid;
    gid_t gid;
    gid_t groups[64];
    int n_groups;
};

/* Fails with -ESRCH if there is no such user. */
int user_find(const char *name, struct user **ret);

/* Gives up root for good. Safe between fork and exec. */
int user_become(const struct user *user);

void user_free(struct user *user);
DEFINE_CLEANUP(struct user *, user_free)
