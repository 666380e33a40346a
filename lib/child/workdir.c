/* Walks a path one name at a time, so that nothing can be swapped between a look and its use. */
#include "lib/child/workdir.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "lib/base/alloc.h"
#include "lib/base/file.h"
#include "lib/base/text.h"

#define LINKS_MAX 40
#define DEPTH_MAX 64
#define NOBODY_UID 65534

struct walk {
    int folder_fd;
    char *path;
    char *rest; /* Within `path`, and NULL at its end. */
    int n_links;
};

static void walk_clear(struct walk *walk)
{
    closep(&walk->folder_fd);
    free(walk->path);
}

/* Goes on along `path`, which the walk then owns. */
static void walk_along(struct walk *walk, char *path)
{
    if (path[0] == '/') {
        closep(&walk->folder_fd);
        walk->folder_fd = open("/", O_PATH | O_CLOEXEC);
    }
    free(walk->path);
    walk->path = path;
    walk->rest = path;
}

static int follow(struct walk *walk, int link_fd)
{
    char target[PATH_MAX] = "";

    if (++walk->n_links > LINKS_MAX)
        return -ELOOP;
    if (readlinkat(link_fd, "", target, sizeof(target) - 1) < 0)
        return -errno;
    walk_along(walk, xasprintf("%s/%s", target, walk->rest ? walk->rest : ""));
    return 0;
}

static int make_if_missing(const struct walk *walk, const char *name, const struct user *user)
{
    bool last = !walk->rest || !walk->rest[strspn(walk->rest, "/")];

    if (mkdirat(walk->folder_fd, name, 0700) < 0)
        return errno == EEXIST ? 0 : -errno;

    CLEANUP(closep)
    int fd = openat(walk->folder_fd, name, O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0 || fchmod(fd, last ? 0750 : 0755) < 0 ||
        (last && fchown(fd, user->uid, user->gid) < 0))
        return -errno;
    return 0;
}

/* The user can swap what lies here, so it is made with no more than the user's rights. */
static void make_as_user(int folder_fd, const char *path, const struct user *user)
{
    if (faccessat(folder_fd, path, F_OK, 0) == 0)
        return;

    pid_t pid = fork();
    if (pid == 0)
        _exit(fchdir(folder_fd) < 0 || user_become(user) < 0 || file_make_folders(path, 0750) < 0);
    if (pid > 0)
        TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
}

static int step(struct walk *walk, const char *name, const struct user *user)
{
    struct stat status;
    int r = make_if_missing(walk, name, user);

    if (r < 0)
        return r;

    CLEANUP(closep) int fd = openat(walk->folder_fd, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0 || fstat(fd, &status) < 0)
        return -errno;
    if (S_ISLNK(status.st_mode) && status.st_uid == 0)
        return follow(walk, fd);
    if (!S_ISDIR(status.st_mode) || status.st_uid == user->uid) {
        bool is_folder = S_ISDIR(status.st_mode);
        CLEANUP(freep) char *rest = xasprintf("%s/%s", is_folder ? "." : name, walk->rest ?: "");

        make_as_user(is_folder ? fd : walk->folder_fd, rest, user);
        walk->rest = NULL;
    }
    closep(&walk->folder_fd);
    walk->folder_fd = TAKE_FD(fd);
    return 0;
}

int workdir_prepare(const char *path, const struct user *user)
{
    CLEANUP(walk_clear) struct walk walk = {.folder_fd = -1};
    int r = 0;

    walk_along(&walk, path_absolute(path));
    while (r == 0 && walk.rest) {
        const char *name = strsep(&walk.rest, "/");

        if (name[0])
            r = step(&walk, name, user);
    }
    return r;
}

static int hand_over(int folder_fd, const char *name, const struct user *user, int depth);

static int hand_over_entries(int path_fd, const struct user *user, int depth)
{
    int fd = openat(path_fd, ".", O_DIRECTORY | O_CLOEXEC);
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);
    int r = 0;

    if (!folder) {
        r = -errno;
        closep(&fd);
        return r;
    }
    for (const struct dirent *entry; r == 0 && (entry = readdir(folder));)
        if (!text_equal(entry->d_name, ".") && !text_equal(entry->d_name, ".."))
            r = hand_over(dirfd(folder), entry->d_name, user, depth + 1);
    closedir(folder);
    return r;
}

/* A folder comes after its entries, so a change that is cut short is taken up again. */
static int hand_over(int folder_fd, const char *name, const struct user *user, int depth)
{
    CLEANUP(closep) int fd = openat(folder_fd, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    struct stat status;

    if (fd < 0 || fstat(fd, &status) < 0)
        return errno == ENOENT ? 0 : -errno;
    if (status.st_uid == user->uid || (status.st_uid != 0 && status.st_uid != NOBODY_UID) ||
        (!S_ISDIR(status.st_mode) && status.st_nlink > 1))
        return 0;
    if (depth > DEPTH_MAX)
        return -ELOOP;

    int r = S_ISDIR(status.st_mode) ? hand_over_entries(fd, user, depth) : 0;
    return r == 0 && fchownat(fd, "", user->uid, user->gid, AT_EMPTY_PATH) < 0 ? -errno : r;
}

int workdir_hand_over(const char *path, const struct user *user)
{
    return hand_over(AT_FDCWD, path, user, 0);
}
