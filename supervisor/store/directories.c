/* Stored as {PATH: MOUNT POINT}, which is "" for the state folder's own disk. */
#include "store/directories.h"

#include <errno.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/text.h"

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

static void remember(struct directories *directories, const char *path, dev_t device)
{
    CLEANUP(freep) char *point =
        is_on(directories->state_folder, device) ? xstrdup("") : find_mount_point(path);

    if (!text_same(directories_mount_point(directories, path), point))
        json_object_set_new(draft_of(directories), path, json_string(point));
}

static bool is_in_state_folder(const struct directories *directories, const char *path)
{
    const char *rest = text_after(path, directories->state_folder);

    return rest && *rest == '/';
}

enum directory_state directories_look(struct directories *directories, const char *path,
                                      struct directory_sighting *sighting)
{
    struct directory_sighting before = *sighting;
    struct stat status = {0};
    int error = stat(path, &status) < 0 ? errno : 0;

    if (error == 0 && status.st_dev == before.device && status.st_ino == before.inode)
        return DIRECTORY_FINE;
    *sighting = (struct directory_sighting){0};

    const char *point = directories_mount_point(directories, path);
    if (point && *point && !is_mount_point(point))
        return DIRECTORY_UNMOUNTED;
    if (error == 0) {
        *sighting = (struct directory_sighting){status.st_dev, status.st_ino};
        remember(directories, path, status.st_dev);
        return before.inode != 0 ? DIRECTORY_REPLACED : DIRECTORY_FINE;
    }
    /* The start of a task says best what is wrong with its rights. */
    if (!point || error == EACCES)
        return DIRECTORY_FINE;
    if (*point || !is_in_state_folder(directories, path))
        return DIRECTORY_MISSING;
    directories_forget(directories, path);
    return DIRECTORY_LOST;
}

const char *directories_mount_point(const struct directories *directories, const char *path)
{
    return json_get_text(all_of(directories), path);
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
