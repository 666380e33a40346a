/* What the fuzz targets share. */
#include "tests/fuzz/support/fuzz.h"

#include <ftw.h>
#include <stdio.h>

#include "lib/base/alloc.h"
#include "lib/base/text.h"

static unsigned n_accepted;

void fuzz_fail(const char *file, int line, const char *condition)
{
    dprintf(STDERR_FILENO, "%s:%d: this does not hold: %s\n", file, line, condition);
    abort();
}

void fuzz_accepted(void)
{
    n_accepted++;
}

unsigned fuzz_count_accepted(void)
{
    return n_accepted;
}

bool fuzz_cut(struct piece *rest, char separator, struct piece *ret)
{
    if (rest->size == 0)
        return false;

    const char *end = memchr(rest->bytes, separator, rest->size);
    *ret = (struct piece){rest->bytes, end ? (size_t)(end - rest->bytes) : rest->size};
    rest->bytes += ret->size + (end != NULL);
    rest->size -= ret->size + (end != NULL);
    return true;
}

json_t *fuzz_json(struct piece piece)
{
    return json_loadb(piece.bytes, piece.size, 0, NULL);
}

bool fuzz_is_printable(const char *text)
{
    CLEANUP(json_decrefp) json_t *valid = json_string(text);

    for (const char *c = text; valid && *c; c++)
        if ((unsigned char)*c < ' ' || *c == 0x7f)
            return false;
    return valid != NULL;
}

char *fuzz_folder_new(void)
{
    char *folder =
        xasprintf("%s/crunchbox-fuzz.XXXXXX", access("/dev/shm", W_OK) == 0 ? "/dev/shm" : "/tmp");

    CHECK(mkdtemp(folder));
    return folder;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    return remove(path);
}

void fuzz_folder_free(char *folder)
{
    CHECK(nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS) == 0);
    free(folder);
}
