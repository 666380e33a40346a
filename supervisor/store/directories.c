/*
 * Stored as {PATH: {"mount": where its disk is, or "" for the state folder's, "id": of the folder
 * once it has held files, "lifetime": of a temporary one}}.
 */
#include "supervisor/store/directories.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "lib/base/alloc.h"
#include "lib/base/file.h"
#include "lib/base/text.h"

#define SETTING_DIRECTORIES "directories"

static const json_t *all_of(const struct directories *directories)
{
    return directories->draft ?: settings_get(directories->settings, SETTING_DIRECTORIES);
}

static json_t *draft_of(struct directories *directories)
{
    const json_t *all = all_of(directories);

    if (!directories->draft)
        directories->draft = json_is_object(all) ? json_deep_copy(all) : json_object();
    return directories->draft;
}

static bool is_on(const char *path, dev_t device)
{
    struct stat status;

    return stat(path, &status) == 0 && status.st_dev == device;
}

static bool is_mount_point(const char *path)
{
    CLEANUP(freep) char *parent = path_resolve(path, "..");
    struct stat status;

    return text_equal(path, "/") || (stat(path, &status) == 0 && !is_on(parent, status.st_dev));
}

static char *find_mount_point(const char *path)
{
    char *point = realpath(path, NULL) ?: xstrdup("/");

    while (!is_mount_point(point)) {
        CLEANUP(freep) char *child = point;

        point = path_folder(child);
    }
    return point;
}

static bool is_empty(const char *path)
{
    DIR *folder = opendir(path);
    unsigned count = 0;

    if (!folder)
        return false;
    /* Each has "." and "..". */
    while (count < 3 && readdir(folder))
        count++;
    closedir(folder);
    return count < 3;
}

/* For a folder that the system clears: what changes when it does. A service has a /tmp of its own.
 */
static char *lifetime_of(const char *path)
{
    char *lifetime = NULL;

    if (text_after(path, "/tmp/") || text_after(path, "/var/tmp/") || text_after(path, "/dev/shm/"))
        if (file_read("/proc/sys/kernel/random/boot_id", 64, &lifetime, NULL) == 0)
            text_append(&lifetime, "%s", getenv("INVOCATION_ID") ?: "");
    return lifetime;
}

/* Whether no disk will bring it back. */
static bool is_lost_for_good(const struct directories *directories, const char *path,
                             const json_t *record)
{
    CLEANUP(freep) char *lifetime = lifetime_of(path);
    const char *rest = text_after(path, directories->state_folder);

    return !text_same(lifetime, json_get_text(record, "lifetime")) ||
           (text_same(json_get_text(record, "mount"), "") && rest && *rest == '/');
}

static json_t *id_of(const struct statx *status)
{
    return json_sprintf("%llu %lld.%u", status->stx_ino, status->stx_btime.tv_sec,
                        status->stx_btime.tv_nsec);
}

static void remember(struct directories *directories, const char *path, const struct statx *status,
                     bool has_files)
{
    dev_t device = makedev(status->stx_dev_major, status->stx_dev_minor);
    const json_t *before = json_object_get(all_of(directories), path);
    CLEANUP(freep) char *lifetime = lifetime_of(path);
    CLEANUP(freep) char *point =
        is_on(directories->state_folder, device) ? xstrdup("") : find_mount_point(path);
    CLEANUP(json_decrefp) json_t *record =
        json_pack("{s:s?, s:o*, s:s*}", "mount", point, "id", has_files ? id_of(status) : NULL,
                  "lifetime", lifetime);

    if (!json_equal(record, before))
        json_object_set(draft_of(directories), path, record);
}

static enum directory_state judge_absence(struct directories *directories, const char *path,
                                          const json_t *record)
{
    if (!is_lost_for_good(directories, path, record))
        return DIRECTORY_MISSING;
    directories_forget(directories, path);
    return DIRECTORY_LOST;
}

enum directory_state directories_look(struct directories *directories, const char *path,
                                      struct directory_sighting *sighting)
{
    struct directory_sighting before = *sighting;
    struct statx status = {0};
    int error = statx(AT_FDCWD, path, 0, STATX_INO | STATX_BTIME, &status) < 0 ? errno : 0;
    dev_t device = makedev(status.stx_dev_major, status.stx_dev_minor);
    bool is_same = error == 0 && device == before.device && status.stx_ino == before.inode;

    if (is_same && (before.has_files || is_empty(path)))
        return DIRECTORY_FINE;
    *sighting = (struct directory_sighting){0};

    const json_t *record = json_object_get(all_of(directories), path);
    const char *point = json_get_text(record, "mount");
    if (point && *point && !is_mount_point(point))
        return DIRECTORY_UNMOUNTED;
    /* The start of a task says best what is wrong with its rights. */
    if (error != 0)
        return !record || error == EACCES ? DIRECTORY_FINE
                                          : judge_absence(directories, path, record);

    /* An empty folder in the place of one with files is the bare end of a bind mount, or new. */
    CLEANUP(json_decrefp) json_t *id = id_of(&status);
    const json_t *known_id = json_object_get(record, "id");
    bool has_files = json_equal(id, known_id) || !is_empty(path);
    if (known_id && !has_files)
        return judge_absence(directories, path, record);

    *sighting = (struct directory_sighting){device, status.stx_ino, has_files};
    remember(directories, path, &status, has_files);
    return before.inode != 0 && !is_same ? DIRECTORY_REPLACED : DIRECTORY_FINE;
}

const char *directories_mount_point(const struct directories *directories, const char *path)
{
    return json_get_text(json_object_get(all_of(directories), path), "mount");
}

void directories_forget(struct directories *directories, const char *path)
{
    json_object_del(draft_of(directories), path);
}

void directories_save(struct directories *directories)
{
    if (directories->draft)
        settings_set(directories->settings, SETTING_DIRECTORIES, directories->draft);
    json_decref(TAKE(directories->draft));
}
