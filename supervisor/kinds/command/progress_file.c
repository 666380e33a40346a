/*
 * Reading the end again at each change, rather than from an offset, also serves files that are
 * rewritten in place.
 */
#include "supervisor/kinds/command/progress_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "lib/base/alloc.h"

#define END_SIZE 65536

struct reading {
    line_handler handler;
    void *userdata;
    bool is_cut; /* The next line began before the part that is read. */
    bool has_delivered;
};

static uint64_t stamp_of(const struct stat *status)
{
    uint64_t modified = (uint64_t)status->st_mtim.tv_sec * 1000000000 + status->st_mtim.tv_nsec;

    return (modified ^ (status->st_ino << 40) ^ ((uint64_t)status->st_size << 20)) ?: 1;
}

static void on_line(const char *line, size_t size, void *userdata)
{
    struct reading *reading = userdata;

    if (!reading->is_cut)
        reading->handler(line, size, reading->userdata);
    reading->is_cut = false;
    reading->has_delivered = true;
}

static void read_end(const char *path, uint64_t size, uint64_t old_size, line_handler handler,
                     struct progress_line *line, void *userdata)
{
    /* The task may have put a link or a FIFO there, and we may be root. */
    CLEANUP(closep) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);
    CLEANUP(freep) char *bytes = xreallocarray(NULL, END_SIZE, 1);
    uint64_t offset = size - MIN(size, END_SIZE);
    ssize_t result = fd < 0 ? 0 : pread(fd, bytes, size - offset, (off_t)offset);
    size_t count = (size_t)MAX(result, 0);
    size_t n_old = MIN(old_size - MIN(old_size, offset), count);
    struct reading reading = {.handler = handler, .userdata = userdata, .is_cut = offset > 0};
    struct lines lines = {0};

    *line = (struct progress_line){0};
    lines_feed(&lines, bytes, n_old, on_line, &reading);
    line->is_new = true;
    reading.has_delivered = !lines.has_news;
    lines_feed(&lines, bytes + n_old, count - n_old, on_line, &reading);
    line->is_unfinished = true;
    line->is_growing = !reading.has_delivered;
    lines_finish(&lines, on_line, &reading);
}

bool progress_file_look(struct progress_file *file, const char *path, line_handler handler,
                        struct progress_line *line, void *userdata)
{
    struct stat status;

    if (stat(path, &status) < 0 || stamp_of(&status) == file->stamp)
        return false;

    bool has_grown = status.st_ino == file->inode && (uint64_t)status.st_size > file->size;
    uint64_t old_size = has_grown ? file->size : 0;
    *file = (struct progress_file){stamp_of(&status), status.st_ino, (uint64_t)status.st_size};
    if (handler && S_ISREG(status.st_mode))
        read_end(path, file->size, old_size, handler, line, userdata);
    return true;
}

const char *progress_file_obstacle(const char *path, bool is_read)
{
    struct stat status;

    if (is_read && lstat(path, &status) == 0 && S_ISLNK(status.st_mode))
        return "is a symbolic link, which is not read: name the file itself";
    if (stat(path, &status) < 0)
        return errno == ENOENT ? "does not exist" : "cannot be reached";
    return is_read && !S_ISREG(status.st_mode) ? "is not a regular file" : NULL;
}
