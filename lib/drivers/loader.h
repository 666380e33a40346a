/* Vendors' libraries, opened at run time into tables of functions, so that none is linked. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* One member of a table, and the library's name for it. A list of them ends with a NULL name. */
struct loader_symbol {
    const char *name;
    size_t offset;
    bool optional; /* Its member is NULL if the library lacks it. */
};

#define LOADER_SYMBOL(table, member, symbol_name)                \
    {                                                            \
        .name = (symbol_name), .offset = offsetof(table, member) \
    }

/*
 * Opens the first of `files` (ending with NULL) that has the symbols, and fills `table` from it.
 * The library stays loaded: drivers start threads and do not survive being unloaded.
 *
 * Fails with -ENOENT if none is installed, and -ELIBBAD if one is but cannot be used. `table` then
 * holds nothing of use.
 */
int loader_open(const char *const *files, const struct loader_symbol *symbols, void *table,
                char **error);

/*
 * Allocates where each of `names` (ending with NULL) of NVIDIA's toolkit may be: in the library
 * path, the toolkit's folder and .deps/nvrtc, or only in the folder that the environment's
 * `variable` names.
 */
char **loader_toolkit_files(const char *variable, const char *const *names);
