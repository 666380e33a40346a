/* The format is in section 4 of SQLite's "Database File Format". */
#include "supervisor/store/salvage/log_frames.h"

#include <endian.h>
#include <string.h>
#include <sys/stat.h>

#include "lib/base/alloc.h"

#define MAGIC 0x377f0682 /* Its lowest bit is set if checksums read words as big-endian. */

/* Both headers end with this. */
struct seal {
    uint64_t salt; /* The same in all frames since the log was last started over. */
    uint32_t sums[2];
};

struct log_header {
    uint32_t magic;
    uint32_t other[3];
    struct seal seal;
};

struct frame {
    uint32_t page;
    uint32_t size_after_commit; /* 0 unless it ends a transaction. */
    struct seal seal;
    uint32_t words[];
};

/* Whether `size` bytes of `words`, after `sums`, come to the seal's. With no seal it only adds. */
static bool add_up(uint32_t sums[2], const void *bytes, size_t size, bool is_big_endian,
                   const struct seal *seal)
{
    for (size_t done = 0; done < size; done += 2 * sizeof(uint32_t)) {
        uint32_t words[2];

        memcpy(words, (const char *)bytes + done, sizeof(words));
        sums[0] += (is_big_endian ? be32toh(words[0]) : le32toh(words[0])) + sums[1];
        sums[1] += (is_big_endian ? be32toh(words[1]) : le32toh(words[1])) + sums[0];
    }
    return seal && sums[0] == be32toh(seal->sums[0]) && sums[1] == be32toh(seal->sums[1]);
}

static bool read_header(int fd, struct log_header *header)
{
    return pread(fd, header, sizeof(*header), 0) == sizeof(*header) &&
           (be32toh(header->magic) & ~1U) == MAGIC &&
           add_up((uint32_t[2]){0}, header, offsetof(struct log_header, seal.sums),
                  be32toh(header->magic) & 1, &header->seal);
}

bool log_has_header(int fd)
{
    struct log_header header;

    return read_header(fd, &header);
}

static bool follows(const struct frame *frame, const struct seal *before, uint32_t page_size,
                    bool is_big_endian)
{
    uint32_t sums[2] = {be32toh(before->sums[0]), be32toh(before->sums[1])};

    add_up(sums, frame, offsetof(struct frame, seal), is_big_endian, NULL);
    return frame->page != 0 && frame->seal.salt == before->salt &&
           add_up(sums, frame->words, page_size, is_big_endian, &frame->seal);
}

void log_frames_read(int fd, uint32_t page_size, struct log_frames *ret)
{
    const off_t frame_size = (off_t)sizeof(struct frame) + page_size;
    CLEANUP(freep) struct frame *frame = xcalloc(1, frame_size);
    struct log_header header = {0};
    bool knows_salt = read_header(fd, &header);
    bool is_big_endian = knows_salt ? be32toh(header.magic) & 1 : BYTE_ORDER == BIG_ENDIAN;
    bool is_unbroken = knows_salt;
    struct seal before = header.seal;
    uint64_t salt = header.seal.salt;
    struct stat status = {0};
    size_t n_found = 0;

    *ret = (struct log_frames){0};
    fstat(fd, &status);
    for (off_t at = sizeof(header); at + frame_size <= status.st_size; at += frame_size) {
        if (pread(fd, frame, frame_size, at) != frame_size)
            memset(frame, 0, frame_size);

        bool is_intact = follows(frame, &before, page_size, is_big_endian);
        /* Frames from before the log was started over come after the present ones. */
        if (is_intact && !knows_salt) {
            salt = frame->seal.salt;
            knows_salt = true;
        }
        before = frame->seal;
        if (!is_intact || frame->seal.salt != salt) {
            is_unbroken = false;
            continue;
        }
        *ARRAY_APPEND(ret->items, n_found) =
            (struct log_frame){be32toh(frame->page), at + (off_t)sizeof(*frame)};
        if (frame->size_after_commit != 0)
            ret->count = n_found;
        if (is_unbroken)
            ret->n_unbroken = ret->count;
    }
}

void log_frames_clear(struct log_frames *frames)
{
    free(frames->items);
    *frames = (struct log_frames){0};
}
