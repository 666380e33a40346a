/* Setting entries aside. */
#include "supervisor/store/salvage/aside.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "lib/base/alloc.h"
#include "lib/base/file.h"

static char *make_folder(const char *state_folder)
{
    char name[64] = "damaged-XXXXXX";
    time_t now = time(NULL);
    struct tm parts;

    if (gmtime_r(&now, &parts))
        strftime(name, sizeof(name), "damaged-%Y%m%d-%H%M%S-XXXXXX", &parts);

    CLEANUP(freep) char *path = path_resolve(state_folder, name);
    return mkdtemp(path) ? TAKE(path) : NULL;
}

int aside_move(const char *state_folder, const char *name, char **aside)
{
    CLEANUP(freep) char *from = path_resolve(state_folder, name);
    struct stat status;

    if (lstat(from, &status) < 0)
        return -errno;
    *aside = *aside ?: make_folder(state_folder);
    if (!*aside)
        return -errno;

    CLEANUP(freep) char *to = path_resolve(*aside, basename(from));
    if (rename(from, to) == 0)
        return 0;

    int r = -errno;
    /* One that is tried again and again must not leave a folder each time. */
    if (rmdir(*aside) == 0)
        free(TAKE(*aside));
    return r;
}
