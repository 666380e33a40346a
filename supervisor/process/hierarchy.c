/* Finding, making and removing cgroups. */
#include "supervisor/process/hierarchy.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <sys/xattr.h>

#include "lib/base/alloc.h"
#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/log.h"
#include "lib/base/strv.h"
#include "lib/base/text.h"
#include "supervisor/process/mark.h"

#define REMOVE_PAUSE_USEC 2000
#define SETTING_SIZE 512

int hierarchy_write(const char *path, const char *file, const char *text)
{
    CLEANUP(freep) char *setting = path_resolve(path, file);

    return file_write_setting(setting, text);
}

int hierarchy_open(const char *path, const char *file)
{
    CLEANUP(freep) char *setting = path_resolve(path, file);

    return open(setting, O_RDONLY | O_CLOEXEC);
}

/* Without its last newline, and empty if there is no such file. */
static void read_setting(const char *path, const char *file, char text[SETTING_SIZE])
{
    CLEANUP(closep) int fd = hierarchy_open(path, file);

    proc_read_fd(fd, text, SETTING_SIZE);

    char *newline = strrchr(text, '\n');
    if (newline && !newline[1])
        *newline = '\0';
}

uint64_t hierarchy_number(const char *path, const char *file, const char *key)
{
    char text[SETTING_SIZE];

    read_setting(path, file, text);
    return proc_keyed_number(text, key);
}

int hierarchy_locate(char **ret, char **error)
{
    static const char *const mounts[] = {"/sys/fs/cgroup", "/sys/fs/cgroup/unified"};
    CLEANUP(freep) char *text = NULL;
    const char *own = NULL;

    if (file_read("/proc/self/cgroup", 65536, &text, NULL) == 0)
        for (char *rest = text; rest && !own;)
            own = text_after(strsep(&rest, "\n"), "0::");
    for (size_t i = 0; own && !text_after(own, "/..") && i < ARRAY_SIZE(mounts); i++) {
        struct statfs filesystem;

        if (statfs(mounts[i], &filesystem) == 0 && filesystem.f_type == CGROUP2_SUPER_MAGIC) {
            *ret = xasprintf("%s%s", mounts[i], text_equal(own, "/") ? "" : own);
            return 0;
        }
    }
    return fail(error, -ENOENT, "cgroup v2 is not mounted");
}

static char **list_groups(const char *path, const char *prefix)
{
    DIR *folder = opendir(path);
    char **groups = NULL;

    if (!folder)
        return NULL;
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (entry->d_type == DT_DIR && text_after(entry->d_name, prefix) &&
            !text_equal(entry->d_name, ".") && !text_equal(entry->d_name, ".."))
            strv_take(&groups, path_resolve(path, entry->d_name));
    closedir(folder);
    return groups;
}

static bool remove_tree(const char *path)
{
    if (rmdir(path) == 0 || errno == ENOENT)
        return true;

    CLEANUP(strv_freep) char **groups = list_groups(path, "");
    STRV_FOREACH(group, groups)
        remove_tree(*group);
    return rmdir(path) == 0;
}

bool hierarchy_remove(const char *path, uint64_t deadline_usec)
{
    if (rmdir(path) == 0)
        return true;
    hierarchy_write(path, "cgroup.kill", "1");
    while (hierarchy_number(path, "cgroup.events", "populated") && clock_now_usec() < deadline_usec)
        usleep(REMOVE_PAUSE_USEC);
    return remove_tree(path);
}

/* systemd says so with one of these attributes. */
static bool is_delegated(const char *path)
{
    char value = '0';

    if (getxattr(path, "user.delegate", &value, 1) < 0)
        getxattr(path, "trusted.delegate", &value, 1);
    return value == '1';
}

/*
 * A group with processes of its own cannot hand controllers down, so we move to a leaf. It must be
 * a new one: from a group that systemd has once killed, some kernels kill each child that clone3()
 * puts into another.
 */
static bool vacate(const char *path)
{
    CLEANUP(freep) char *self = xasprintf("%d", getpid());
    CLEANUP(freep) char *leaf = xasprintf("%s/supervisor.%s", path, self);
    char members[SETTING_SIZE];

    read_setting(path, "cgroup.procs", members);
    return text_equal(members, self) && file_make_folders(leaf, 0755) == 0 &&
           hierarchy_write(leaf, "cgroup.procs", self) == 0;
}

static bool hand_down(const char *path, const char *controller)
{
    CLEANUP(freep) char *request = xasprintf("+%s", controller);
    char offered[SETTING_SIZE];

    read_setting(path, "cgroup.controllers", offered);
    for (char *rest = offered; rest;)
        if (text_equal(strsep(&rest, " "), controller))
            return hierarchy_write(path, "cgroup.subtree_control", request) == 0;
    return false;
}

static int check_usable(const char *path, char **error)
{
    CLEANUP(freep) char *kill_file = path_resolve(path, "cgroup.kill");
    char type[SETTING_SIZE];

    if (access(kill_file, F_OK) < 0)
        return fail(error, -EOPNOTSUPP, "killing a cgroup needs Linux 5.14");
    read_setting(path, "cgroup.type", type);
    if (!text_equal(type, "domain"))
        return fail(error, -EOPNOTSUPP, "the cgroup %s is of type \"%s\"", path, type);
    return 0;
}

int hierarchy_new(const char *own_path, uint64_t run, struct hierarchy **ret, char **error)
{
    CLEANUP(freep) char *prefix = xasprintf("crunchbox-%" PRIx64 "-", mark_folder(run));
    CLEANUP(freep) char *path = xasprintf("%s/%s%d", own_path, prefix, getpid());
    bool delegated = is_delegated(own_path);

    if (!delegated && geteuid() != 0)
        return fail(error, -EPERM,
                    "no cgroup is delegated to crunchbox; run it as a service, or with "
                    "\"systemd-run --user --scope -p Delegate=yes\"");

    CLEANUP(strv_freep) char **earlier = list_groups(own_path, prefix);
    STRV_FOREACH(group, earlier)
        hierarchy_remove(*group, 0);

    int r = file_make_folders(path, 0755);
    if (r < 0)
        return fail(error, r, "cannot make a cgroup in %s: %s", own_path, strerror(-r));
    r = check_usable(path, error);
    if (r < 0) {
        rmdir(path);
        return r;
    }

    if (delegated && vacate(own_path)) {
        hand_down(own_path, "cpuset");
        hand_down(own_path, "cpu");
        hand_down(own_path, "memory");
    }

    struct hierarchy *hierarchy = NEW(struct hierarchy);
    hierarchy->path = TAKE(path);
    hierarchy->has_cpuset = hand_down(hierarchy->path, "cpuset");
    hierarchy->has_cpu = hand_down(hierarchy->path, "cpu");
    hierarchy->has_memory = hand_down(hierarchy->path, "memory");
    *ret = hierarchy;
    return 0;
}

void hierarchy_free(struct hierarchy *hierarchy)
{
    if (!hierarchy)
        return;
    hierarchy_remove(hierarchy->path, 0);
    free(hierarchy->path);
    strv_free(hierarchy->lingering);
    free(hierarchy);
}
