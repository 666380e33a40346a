/* The unprivileged users that tasks and the web process run as. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "lib/base/macros.h"

/* Does for every command what --task-user does for `run`. */
#define TASK_USER_VARIABLE "CRUNCHBOX_TASK_USER"

struct user {
    char *name;
    char *home;
    uid_t uid;
    gid_t gid;
    gid_t groups[64];
    int n_groups;
    bool is_default; /* The owner did not name it. */
};

/* By name, or by a number that needs no account. Fails with -ESRCH if there is no such user. */
int user_find(const char *name, struct user **ret);

/*
 * Who runs tasks and kernels: `name`, else the one in TASK_USER_VARIABLE, else the service's, else
 * sudo's caller, else nobody. `*ret` is NULL if they run as we do: we are not root, root was
 * named, or root is the only user that this user namespace has.
 */
int user_for_tasks(const char *name, struct user **ret, char **error);

/* The name of the user for the web process if the owner names none. NULL: it runs as we do. */
const char *user_name_for_web(const struct user *task_user);

/* Gives up root for good. Safe between fork and exec. */
int user_become(const struct user *user);

/*
 * For root, between fork and exec: files are reached with the user's rights until user_act_as_root.
 * This changes the supplementary groups for good.
 */
void user_act_as(const struct user *user);
void user_act_as_root(void);

/* As access() for that user, whatever the folders above `path` allow. As user_act_as(). */
bool user_may(const struct user *user, const char *path, int mode);

void user_free(struct user *user);
DEFINE_CLEANUP(struct user *, user_free)
