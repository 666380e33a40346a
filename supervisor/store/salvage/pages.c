/* Laying the log over the database. */
#include "supervisor/store/salvage/pages.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "lib/base/alloc.h"
#include "lib/base/log.h"

#define USUAL_PAGE_SIZE 4096
#define PAGES_MAX (UINT32_C(1) << 26)

static int open_plain(const char *path, int *ret, char **error)
{
    struct stat status;

    if (!path || (stat(path, &status) < 0 ? errno != EACCES : !S_ISREG(status.st_mode)))
        return 0;
    *ret = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    return *ret < 0 ? fail(error, -EIO, "cannot read the damaged file: %s", strerror(errno)) : 0;
}

static uint32_t read_page_size(int fd)
{
    static const char magic[] = "SQLite format 3";
    uint8_t header[sizeof(magic) + 2];

    if (pread(fd, header, sizeof(header), 0) != sizeof(header) ||
        memcmp(header, magic, sizeof(magic)) != 0)
        return USUAL_PAGE_SIZE;

    /* 65536 is written as 1. */
    uint32_t size = header[sizeof(magic)] << 8 | header[sizeof(magic) + 1] << 16;
    return size >= 512 && (size & (size - 1)) == 0 ? size : USUAL_PAGE_SIZE;
}

int pages_open(const char *path, const char *log_path, struct pages **ret, char **error)
{
    CLEANUP(pages_freep) struct pages *pages = NEW(struct pages);
    struct stat status = {0};

    pages->fd = pages->log_fd = -1;

    int r = open_plain(path, &pages->fd, error) ?: open_plain(log_path, &pages->log_fd, error);
    if (r < 0)
        return r;
    pages->size = read_page_size(pages->fd);
    fstat(pages->fd, &status);
    pages->n_in_file = MIN((status.st_size + pages->size - 1) / pages->size, PAGES_MAX);
    pages->count = pages->n_in_file;
    log_frames_read(pages->log_fd, pages->size, &pages->frames);
    for (size_t i = 0; i < pages->frames.count; i++)
        pages->count = MAX(pages->count, MIN(pages->frames.items[i].page, PAGES_MAX));
    pages->newest = xcalloc(pages->count + 1, sizeof(*pages->newest));
    for (size_t i = 0; i < pages->frames.count; i++)
        if (pages->frames.items[i].page <= pages->count)
            pages->newest[pages->frames.items[i].page] = pages->frames.items[i].offset;
    *ret = TAKE(pages);
    return 0;
}

void pages_free(struct pages *pages)
{
    if (!pages)
        return;
    closep(&pages->fd);
    closep(&pages->log_fd);
    log_frames_clear(&pages->frames);
    free(pages->newest);
    free(pages);
}

static void read_at(const struct pages *pages, int fd, off_t offset, uint8_t *bytes)
{
    ssize_t count = pread(fd, bytes, pages->size, offset);

    count = MAX(count, 0);
    memset(bytes + count, 0, pages->size - count);
}

static void read_from_file(const struct pages *pages, uint32_t number, uint8_t *bytes)
{
    read_at(pages, pages->fd, ((off_t)number - 1) * pages->size, bytes);
}

void pages_read(const struct pages *pages, uint32_t number, uint8_t *bytes)
{
    if (number <= pages->count && pages->newest[number])
        read_at(pages, pages->log_fd, pages->newest[number], bytes);
    else
        read_from_file(pages, number, bytes);
}

uint32_t pages_read_older(const struct pages *pages, size_t *cursor, uint8_t *bytes)
{
    while (*cursor < pages->frames.count) {
        const struct log_frame *frame = &pages->frames.items[pages->frames.count - ++*cursor];

        if (frame->page > pages->count)
            continue;
        /* The newest frame of a page stands for the copy in the file, which it replaces. */
        if (frame->offset == pages->newest[frame->page])
            read_from_file(pages, frame->page, bytes);
        else
            read_at(pages, pages->log_fd, frame->offset, bytes);
        return frame->page;
    }
    return 0;
}

bool pages_are_mixed(const struct pages *pages)
{
    return pages->frames.n_unbroken < pages->frames.count;
}
