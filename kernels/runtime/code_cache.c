/*
 * An entry is a file: a checksum of the rest, the whole key with a NUL after it, and the code. Its
 * name is a hash of the key, which two keys may share without harm.
 */
#include "kernels/runtime/code_cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "lib/base/alloc.h"
#include "lib/base/file.h"
#include "lib/base/text.h"

#define ENTRY_BYTES_MAX (CODE_CACHE_BYTES_MAX / 4)

struct listed_entry {
    char name[NAME_MAX + 1];
    struct timespec used;
    size_t size;
};

static char *find_folder(void)
{
    const char *xdg = getenv("XDG_CACHE_HOME");
    const char *home = getenv("HOME");

    if (xdg && xdg[0] == '/')
        return path_resolve(xdg, "crunchbox/code");
    return home && home[0] == '/' ? path_resolve(home, ".cache/crunchbox/code") : NULL;
}

/* Under sudo, HOME may be that of a user whose code root must not run, nor crowd out. */
static bool is_ours(const char *path)
{
    struct stat status;

    return lstat(path, &status) == 0 && status.st_uid == geteuid() && !S_ISLNK(status.st_mode) &&
           !(status.st_mode & (S_IWGRP | S_IWOTH));
}

static char *make_key(const char *compiler, const char *source)
{
    return xasprintf("crunchbox code 1\n%zu %s\n%s", strlen(compiler), compiler, source);
}

static char *path_of_entry(const char *folder, const char *key)
{
    return xasprintf("%s/%016" PRIx64, folder, text_hash(key));
}

static bool is_sound(struct code entry, const char *key)
{
    uint64_t checksum;

    if (entry.size <= sizeof(checksum) + strlen(key) + 1)
        return false;
    memcpy(&checksum, entry.bytes, sizeof(checksum));

    const char *rest = entry.bytes + sizeof(checksum);
    return checksum == bytes_hash(rest, entry.size - sizeof(checksum)) && text_equal(rest, key);
}

bool code_cache_find(const char *compiler, const char *source, struct code *ret)
{
    CLEANUP(code_clear) struct code entry = {0};
    CLEANUP(freep) char *folder = find_folder();

    if (!folder || !is_ours(folder))
        return false;

    CLEANUP(freep) char *key = make_key(compiler, source);
    CLEANUP(freep) char *path = path_of_entry(folder, key);
    if (!is_ours(path) || file_read(path, ENTRY_BYTES_MAX, &entry.bytes, &entry.size) < 0 ||
        !is_sound(entry, key))
        return false;
    utimensat(AT_FDCWD, path, NULL, AT_SYMLINK_NOFOLLOW);

    size_t head_size = sizeof(uint64_t) + strlen(key) + 1;
    ret->size = entry.size - head_size;
    memmove(entry.bytes, entry.bytes + head_size, ret->size + 1);
    ret->bytes = TAKE(entry.bytes);
    return true;
}

static int compare_newest_first(const void *left, const void *right)
{
    struct timespec a = ((const struct listed_entry *)left)->used;
    struct timespec b = ((const struct listed_entry *)right)->used;

    if (a.tv_sec != b.tv_sec)
        return a.tv_sec < b.tv_sec ? 1 : -1;
    return (a.tv_nsec < b.tv_nsec) - (a.tv_nsec > b.tv_nsec);
}

/* What a writer left when it was killed is listed too, and goes in its turn. */
static size_t list_entries(DIR *folder, struct listed_entry **entries)
{
    size_t count = 0;
    struct stat status;

    for (const struct dirent *found; (found = readdir(folder));) {
        if (fstatat(dirfd(folder), found->d_name, &status, AT_SYMLINK_NOFOLLOW) < 0 ||
            !S_ISREG(status.st_mode))
            continue;

        struct listed_entry *entry = ARRAY_APPEND(*entries, count);
        snprintf(entry->name, sizeof(entry->name), "%s", found->d_name);
        entry->used = status.st_mtim;
        entry->size = (size_t)status.st_size;
    }
    return count;
}

static void make_room(const char *path, size_t size)
{
    CLEANUP(freep) struct listed_entry *entries = NULL;
    DIR *folder = opendir(path);

    if (!folder)
        return;

    size_t count = list_entries(folder, &entries);
    if (count > 0)
        qsort(entries, count, sizeof(*entries), compare_newest_first);
    for (size_t i = 0; i < count; i++) {
        size += entries[i].size;
        if (i + 1 >= CODE_CACHE_ENTRIES_MAX || size > CODE_CACHE_BYTES_MAX)
            unlinkat(dirfd(folder), entries[i].name, 0);
    }
    closedir(folder);
}

void code_cache_store(const char *compiler, const char *source, struct code code)
{
    CLEANUP(freep) char *folder = find_folder();
    CLEANUP(freep) char *key = make_key(compiler, source);
    size_t key_size = strlen(key) + 1;
    size_t size = sizeof(uint64_t) + key_size + code.size;

    if (!folder || size > ENTRY_BYTES_MAX || file_make_folders(folder, 0700) < 0 ||
        !is_ours(folder))
        return;

    CLEANUP(freep) char *entry = xcalloc(size, 1);
    char *rest = entry + sizeof(uint64_t);
    memcpy(mempcpy(rest, key, key_size), code.bytes, code.size);

    uint64_t checksum = bytes_hash(rest, key_size + code.size);
    memcpy(entry, &checksum, sizeof(checksum));

    CLEANUP(freep) char *path = path_of_entry(folder, key);
    make_room(folder, size);
    file_replace(path, entry, size, 0600);
}

void code_clear(struct code *code)
{
    free(TAKE(code->bytes));
    code->size = 0;
}
