/* dlopen() and dlsym(), driven by a table. */
#include "lib/drivers/loader.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>

#include "lib/base/alloc.h"
#include "lib/base/file.h"
#include "lib/base/log.h"
#include "lib/base/strv.h"
#include "lib/base/text.h"

static int open_one(const char *file, const struct loader_symbol *symbols, void *table,
                    char **error)
{
    void *library = dlopen(file, RTLD_NOW | RTLD_LOCAL);

    if (!library) {
        const char *reason = dlerror();
        const char *rest = text_after(reason, file);

        /* The same words about another file mean that a library which this one needs is absent. */
        if (rest && strstr(rest, strerror(ENOENT)))
            return -ENOENT;
        return fail(error, -ELIBBAD, "%s cannot be loaded (%s); install it again", file, reason);
    }
    for (const struct loader_symbol *symbol = symbols; symbol->name; symbol++) {
        void *address = dlsym(library, symbol->name);

        if (!address && !symbol->optional)
            return fail(error, -ELIBBAD, "%s lacks %s; install a newer one", file, symbol->name);
        memcpy((char *)table + symbol->offset, &address, sizeof(address));
    }
    return 0;
}

int loader_open(const char *const *files, const struct loader_symbol *symbols, void *table,
                char **error)
{
    CLEANUP(freep) char *first_fault = NULL;

    for (const char *const *file = files; *file; file++)
        if (open_one(*file, symbols, table, first_fault ? NULL : &first_fault) == 0)
            return 0;
    if (first_fault)
        return fail(error, -ELIBBAD, "%s", first_fault);
    return fail(error, -ENOENT, "%s is not installed", files[0]);
}

char **loader_toolkit_files(const char *variable, const char *const *names)
{
    CLEANUP(freep) char *fetched = path_of_program("../../.deps/nvrtc");
    const char *const usual[] = {"", "/usr/local/cuda/lib64", fetched, NULL};
    const char *const named[] = {getenv(variable), NULL};
    char **files = NULL;

    for (const char *const *folder = named[0] ? named : usual; *folder; folder++)
        for (const char *const *name = names; *name; name++)
            strv_take(&files, xasprintf("%s%s%s", *folder, **folder ? "/" : "", *name));
    return files;
}
