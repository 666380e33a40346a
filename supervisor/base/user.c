/* Unprivileged users. */
#include "base/user.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>

#include "base/alloc.h"

int user_find(const char *name, struct user **ret)
{
    const struct passwd *entry = getpwnam(name);

    if (!entry)
        return -ESRCH;

    CLEANUP(user_freep) struct user *user = NEW(struct user);
    user->name = xstrdup(name);
    user->uid = entry->pw_uid;
    user->gid = entry->pw_gid;
    user->n_groups = ARRAY_SIZE(user->groups);
    if (getgrouplist(name, user->gid, user->groups, &user->n_groups) < 0)
        return -E2BIG;
    *ret = TAKE(user);
    return 0;
}

int user_become(const struct user *user)
{
    if (setgroups((size_t)user->n_groups, user->groups) < 0 ||
        setresgid(user->gid, user->gid, user->gid) < 0 ||
        setresuid(user->uid, user->uid, user->uid) < 0)
        return -errno;
    return 0;
}

void user_free(struct user *user)
{
    if (!user)
        return;
    free(user->name);
    free(user);
}
