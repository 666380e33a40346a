/* CPU time, a card's load, and files that change. */
#include "supervisor/kinds/command/signs_of_life.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "supervisor/slots/usage.h"

/* The CPU time of a program's loading is no sign that it works. */
#define LOADING_USEC (100 * USEC_PER_MSEC)

/* Files are looked at only for want of a cheaper sign, and then seldom and not far. */
#define FILES_INTERVAL_USEC (5 * USEC_PER_SEC)
#define FILES_MAX 1000
#define FOLDER_DEPTH_MAX 3

void signs_begin(struct signs_of_life *signs, uint64_t now_usec)
{
    *signs = (struct signs_of_life){.started_usec = now_usec, .cpu_usec = USEC_NEVER};
}

static bool has_used_cpu(struct signs_of_life *signs, struct task *task)
{
    uint64_t before_usec = signs->cpu_usec;

    signs->cpu_usec = task_cpu_usec(task);
    return signs->cpu_usec > before_usec;
}

/* Changes when any file below the folder does. */
static uint64_t stamp_files(int parent_fd, const char *path, unsigned depth, unsigned *n_left)
{
    int fd = openat(parent_fd, path, O_DIRECTORY | O_CLOEXEC | (depth > 0 ? O_NOFOLLOW : 0));
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);
    uint64_t stamp = 0;

    if (!folder) {
        closep(&fd);
        return 0;
    }
    for (const struct dirent *entry; *n_left > 0 && (entry = readdir(folder));) {
        struct stat status;

        if (text_equal(entry->d_name, "..") ||
            fstatat(fd, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) < 0)
            continue;
        --*n_left;
        stamp += bytes_hash(&status.st_mtim, sizeof(status.st_mtim));
        if (S_ISDIR(status.st_mode) && depth < FOLDER_DEPTH_MAX && !text_equal(entry->d_name, "."))
            stamp += stamp_files(fd, entry->d_name, depth + 1, n_left);
    }
    closedir(folder);
    return stamp;
}

static bool has_written(struct signs_of_life *signs, const struct signs_subject *subject,
                        uint64_t now_usec)
{
    struct signs_of_life before = *signs;
    unsigned n_left = FILES_MAX;

    if (now_usec < signs->files_due_usec)
        return false;
    signs->files_due_usec = now_usec + MIN(FILES_INTERVAL_USEC, subject->stall_timeout_usec / 8);
    signs->has_seen_files = true;
    signs->written_bytes = task_written_bytes(subject->task);
    if (subject->directory)
        signs->files_stamp = stamp_files(AT_FDCWD, subject->directory, 0, &n_left);
    return before.has_seen_files && (signs->written_bytes > before.written_bytes ||
                                     signs->files_stamp != before.files_stamp);
}

/* A hung GPU task often spins, so there CPU time proves nothing. */
bool signs_look(struct signs_of_life *signs, const struct signs_subject *subject, uint64_t now_usec)
{
    if (now_usec < signs->started_usec + LOADING_USEC)
        return false;
    if (subject->has_gpu ? subject->card_load >= USAGE_BUSY_LOAD
                         : has_used_cpu(signs, subject->task))
        return true;
    return has_written(signs, subject, now_usec);
}
