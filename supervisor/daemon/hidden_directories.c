/* The jobs' directories, past and present. */
#include "supervisor/daemon/hidden_directories.h"

#include "lib/base/alloc.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/child/path_rules.h"

/* {PATH: JOB}, the oldest first, for those that a profile has named. */
#define SETTING_HIDDEN_DIRECTORIES "hidden-directories"
#define REMEMBERED_MAX ((size_t)2 * SLOTS_MAX)

static void note(json_t *directories, const char *path, const char *job)
{
    json_object_set_new_nocheck(directories, path, json_string(job));
}

static json_t *directories_now(const struct profile *profile, const struct slots *slots,
                               const char *state_folder)
{
    json_t *directories = json_object();

    /* A job that is disabled, or stands by, may have no slot. */
    for (const struct job *job = profile->jobs; job < profile->jobs + profile->n_jobs; job++) {
        CLEANUP(freep) char *path = job->directory && !strchr(job->directory, '{')
                                        ? path_resolve(state_folder, job->directory)
                                        : NULL;

        if (path)
            note(directories, path, job->name);
    }
    for (size_t i = 0; i < slots->count; i++) {
        SLOT_FOREACH_INSTANCE(instance, slots->items[i])
            note(directories, instance->launch->directory, instance->launch->job);
    }
    return directories;
}

void hidden_directories_adopt(struct isolation *isolation, const struct config *config,
                              const struct slots *slots, const char *state_folder)
{
    CLEANUP(json_decrefp) json_t *now = directories_now(config->profile, slots, state_folder);
    CLEANUP(json_decrefp) json_t *remembered = json_object();
    CLEANUP(freep) char *work = path_resolve(state_folder, "work");
    json_t *stored = (json_t *)settings_get(config->settings, SETTING_HIDDEN_DIRECTORIES);
    const char *path;
    json_t *job;

    /* The profile's folder stays closed only while a job works in it. */
    json_object_foreach(stored, path, job)
        if (!path_is_within(config->profile->folder, path))
            json_object_set(remembered, path, job);
    /* A path that is not UTF-8 cannot be stored. */
    json_object_foreach(now, path, job)
        if (!path_is_within(path, work))
            json_object_set(remembered, path, job);
    while (json_object_size(remembered) > REMEMBERED_MAX)
        json_object_del(remembered, json_object_iter_key(json_object_iter(remembered)));
    if (stored || json_object_size(remembered) > 0)
        settings_set(config->settings, SETTING_HIDDEN_DIRECTORIES, remembered);

    json_object_update_missing(now, remembered);
    isolation_set_profile(isolation, config->path);
    isolation_add_directories(isolation, now);
}
