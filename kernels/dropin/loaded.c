/* A copy has, for each file: its path, its problem and its size, each with a NUL; and its bytes. */
#include "kernels/dropin/loaded.h"

#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "lib/base/u128.h"

static void keep_copy(const struct contents *contents, const char *key, const char *stamp)
{
    CLEANUP(code_clear) struct code copy = {0};

    if (dropin_check_count(contents->folder, NULL) < 0 || code_cache_find(key, stamp, &copy))
        return;

    FILE *stream = xopen_memstream(&copy.bytes, &copy.size);
    for (size_t i = 0; i < contents->count; i++) {
        const struct content *file = &contents->items[i];

        fprintf(stream, "%s%c%s%c%zu%c", file->path, '\0', file->problem ?: "", '\0',
                file->code.size, '\0');
        fwrite(file->code.bytes ?: "", 1, file->code.size, stream);
    }
    if (fclose(stream) == 0)
        code_cache_store(key, stamp, copy);
}

/* Past the end, each field is the NUL that follows the copy. */
static const char *take_field(const char **at, const char *end)
{
    const char *field = *at;

    *at += MIN(strlen(field) + 1, (size_t)(end - field));
    return field;
}

static void unpack(struct code copy, const char *name, struct contents *contents)
{
    const char *end = copy.bytes + copy.size;

    for (const char *at = copy.bytes; at < end;) {
        const char *path = take_field(&at, end);
        const char *problem = take_field(&at, end);
        size_t stated = strtoull(take_field(&at, end), NULL, 10);
        size_t size = MIN(stated, (size_t)(end - at));
        struct content file = {
            .path = xstrdup(path),
            .problem = *problem ? xstrdup(problem) : NULL,
            .code = {memcpy(xcalloc(size + 1, 1), at, size), size},
        };

        contents_add(contents, name, file);
        at += size;
    }
}

enum loaded_origin loaded_read(const char *kernels_folder, const char *name, struct contents *ret)
{
    const char *stamp = getenv(KERNELS_STAMP_VARIABLE);
    CLEANUP(code_clear) struct code copy = {0};

    *ret = contents_read(kernels_folder, name);
    if (!stamp)
        return LOADED_FROM_FOLDER;

    /* A stamp that is taken after the reading also shows an edit during it. */
    CLEANUP(freep) char *key = xasprintf("the files of %s", ret->folder);
    if (text_equal(stamp, u128_text(dropin_stamp(ret->folder)).text)) {
        keep_copy(ret, key, stamp);
        return LOADED_FROM_FOLDER;
    }

    char *folder = TAKE(ret->folder);
    contents_clear(ret);
    *ret = (struct contents){.folder = folder};
    if (!code_cache_find(key, stamp, &copy))
        return LOADED_LOST;
    unpack(copy, name, ret);
    return LOADED_FROM_COPY;
}
