/* Capped logs. Lines wait raw in memory, so that one which a flood pushes out costs only a copy. */
#include "supervisor/store/logs/task_log.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>

#include "lib/base/alloc.h"
#include "lib/base/file.h"
#include "lib/base/lines.h"
#include "lib/base/text.h"

#define PENDING_SIZE_MAX ((size_t)128 * 1024)

/* In `pending`, each of these is followed by its line. */
struct record {
    time_t time;
    size_t size;
};

struct task_log {
    char *path;
    char *older_path;
    const struct secrets *secrets;
    char *pending; /* NULL while nothing waits. */
    size_t pending_size;
    size_t pending_room;
    uint64_t n_dropped;
};

/* "fold/0" becomes "fold.0". No two ids share a name, and none leads out of the folder. */
static char *file_name(const char *slot_id)
{
    char *name = xstrdup("");

    for (const unsigned char *c = (const unsigned char *)slot_id; *c; c++) {
        if (isalnum(*c) || *c == '-' || *c == '_' || *c >= 0x80)
            text_append(&name, "%c", *c);
        else if (*c == '/')
            text_append(&name, ".");
        else
            text_append(&name, "%%%02X", *c);
    }
    return name;
}

struct task_log *task_log_new(const char *state_folder, const char *slot_id)
{
    CLEANUP(freep) char *name = file_name(slot_id);
    struct task_log *task_log = NEW(struct task_log);

    task_log->path = xasprintf("%s/logs/%s.log", state_folder, name);
    task_log->older_path = xasprintf("%s.1", task_log->path);
    return task_log;
}

void task_log_set_secrets(struct task_log *task_log, const struct secrets *secrets)
{
    task_log->secrets = secrets;
}

static struct record record_at(const struct task_log *task_log, size_t offset)
{
    struct record record;

    memcpy(&record, task_log->pending + offset, sizeof(record));
    return record;
}

static void drop_older_half(struct task_log *task_log)
{
    size_t offset = 0;

    while (offset < task_log->pending_size / 2) {
        offset += sizeof(struct record) + record_at(task_log, offset).size;
        task_log->n_dropped++;
    }
    task_log->pending_size -= offset;
    memmove(task_log->pending, task_log->pending + offset, task_log->pending_size);
}

/* A whole buffer for each slot's one line would leave a heap of holes, each touched in time. */
static void make_room(struct task_log *task_log, size_t size)
{
    if (task_log->pending && size <= task_log->pending_room)
        return;
    task_log->pending_room = MIN(2 * size, PENDING_SIZE_MAX);
    task_log->pending = xreallocarray(task_log->pending, task_log->pending_room, 1);
}

void task_log_add(struct task_log *task_log, const char *line, size_t size)
{
    struct record record = {time(NULL), MIN(size, LINE_SIZE_MAX)};

    if (task_log->pending_size + sizeof(record) + record.size > PENDING_SIZE_MAX)
        drop_older_half(task_log);
    make_room(task_log, task_log->pending_size + sizeof(record) + record.size);

    char *end = task_log->pending + task_log->pending_size;
    memcpy(mempcpy(end, &record, sizeof(record)), line, record.size);
    task_log->pending_size += sizeof(record) + record.size;
}

/* Allocates the waiting lines as the file will hold them. */
static char *format_pending(const struct task_log *task_log, size_t *ret_size)
{
    char *text = NULL;
    FILE *stream = open_memstream(&text, ret_size);
    char stamp[32] = "";
    time_t stamped = -1;

    if (!stream)
        abort();
    for (size_t offset = 0; offset < task_log->pending_size;) {
        struct record record = record_at(task_log, offset);
        const char *raw = task_log->pending + offset + sizeof(record);
        CLEANUP(freep) char *line = secrets_mask_output(task_log->secrets, raw, record.size);
        struct tm parts;

        if (record.time != stamped && gmtime_r(&record.time, &parts))
            strftime(stamp, sizeof(stamp), "%FT%TZ", &parts);
        stamped = record.time;
        if (offset == 0 && task_log->n_dropped > 0)
            fprintf(stream, "%s [%" PRIu64 " lines were dropped]\n", stamp, task_log->n_dropped);
        fprintf(stream, "%s %s\n", stamp, line);
        offset += sizeof(record) + record.size;
    }
    fclose(stream);
    return text;
}

static int open_current(const struct task_log *task_log)
{
    const int flags = O_RDWR | O_APPEND | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC;
    int fd = open(task_log->path, flags, 0600);

    if (fd < 0 && errno == ENOENT) {
        CLEANUP(freep) char *folder = path_folder(task_log->path);

        if (mkdir(folder, 0700) < 0 && errno != EEXIST)
            return -errno;
        fd = open(task_log->path, flags, 0600);
    }
    return fd < 0 ? -errno : fd;
}

/* Writes all of `text` or none, so that a second try repeats no line. */
static int append_whole(int fd, const char *text, size_t size)
{
    off_t end = lseek(fd, 0, SEEK_END);
    char last;
    int r = 0;

    /* A power cut can leave half a line. */
    if (end > 0 && pread(fd, &last, 1, end - 1) == 1 && last != '\n')
        r = file_write_all(fd, "\n", 1);
    if (r == 0)
        r = file_write_all(fd, text, size);
    if (r < 0 && ftruncate(fd, end) < 0)
        return -errno;
    return r;
}

int task_log_flush(struct task_log *task_log)
{
    struct stat status;
    size_t size;

    if (!task_log->pending)
        return 0;

    CLEANUP(freep) char *text = format_pending(task_log, &size);
    if (lstat(task_log->path, &status) == 0 &&
        (size_t)status.st_size + size > TASK_LOG_FILE_SIZE_MAX &&
        rename(task_log->path, task_log->older_path) < 0)
        return -errno;

    CLEANUP(closep) int fd = open_current(task_log);
    int r = fd < 0 ? fd : append_whole(fd, text, size);
    if (r < 0)
        return r;
    free(TAKE(task_log->pending));
    task_log->pending_size = 0;
    task_log->n_dropped = 0;
    return 0;
}

/* Adds the lines of `text` to `lines`, from the last one back, until there are `max_lines`. */
static void collect_text(json_t *lines, size_t max_lines, const char *text, size_t size)
{
    while (size > 0 && json_array_size(lines) < max_lines) {
        const char *newline = memrchr(text, '\n', size);
        size_t start = newline ? (size_t)(newline - text) + 1 : 0;

        if (start < size) {
            CLEANUP(freep) char *line = text_printable(text + start, size - start);

            json_array_append_new(lines, json_string(line));
        }
        size = newline ? start - 1 : 0;
    }
}

static void collect_file(json_t *lines, size_t max_lines, const char *path)
{
    CLEANUP(freep) char *text = NULL;
    size_t size;

    if (json_array_size(lines) < max_lines &&
        file_read(path, 2 * TASK_LOG_FILE_SIZE_MAX, &text, &size) == 0)
        collect_text(lines, max_lines, text, size);
}

size_t task_log_stamp_size(const char *line, size_t size)
{
    static const char form[] = "0000-00-00T00:00:00Z ";

    for (size_t i = 0; form[i]; i++)
        if (i == size || (form[i] == '0' ? !isdigit((unsigned char)line[i]) : line[i] != form[i]))
            return 0;
    return strlen(form);
}

/* A file may be older than a secret, or from a release that wrote lines as they came. */
static json_t *mask_again(const struct task_log *task_log, const json_t *stored)
{
    const char *line = json_string_value(stored);
    size_t size = json_string_length(stored);
    size_t stamp_size = task_log_stamp_size(line, size);
    CLEANUP(freep) char *masked =
        secrets_mask_output(task_log->secrets, line + stamp_size, size - stamp_size);

    return json_sprintf("%.*s%s", (int)stamp_size, line, masked);
}

json_t *task_log_tail(struct task_log *task_log, size_t max_lines)
{
    size_t size;
    CLEANUP(freep) char *pending = format_pending(task_log, &size);
    json_t *newest_first = json_array();
    json_t *lines = json_array();

    collect_text(newest_first, max_lines, pending, size);
    collect_file(newest_first, max_lines, task_log->path);
    collect_file(newest_first, max_lines, task_log->older_path);
    for (size_t i = json_array_size(newest_first); i > 0; i--)
        json_array_append_new(lines, mask_again(task_log, json_array_get(newest_first, i - 1)));
    json_decref(newest_first);
    return lines;
}

void task_log_free(struct task_log *task_log)
{
    if (!task_log)
        return;
    task_log_flush(task_log);
    free(task_log->path);
    free(task_log->older_path);
    free(task_log->pending);
    free(task_log);
}
