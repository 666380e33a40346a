/* The assignments in the worktodo files of the GIMPS programs. */
#include <glob.h>

#include "lib/base/alloc.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "supervisor/kinds/inventory/readers.h"

#define WORKTODO_SIZE_MAX ((size_t)16 * 1024 * 1024)

static bool is_assignment(const char *line)
{
    static const char *const kinds[] = {
        "Test=",    "DoubleCheck=", "PRP=", "PRPDC=", "Factor=", "Pfactor=",
        "Pminus1=", "Pplus1=",      "ECM=", "ECM2=",  "Cert=",   "B1=",
    };

    line += strspn(line, " \t");
    for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
        if (strncasecmp(line, kinds[i], strlen(kinds[i])) == 0)
            return true;
    return false;
}

bool inventory_read_gimps(char **ret)
{
    CLEANUP(globfree) glob_t found = {0};
    unsigned count = 0;

    glob("worktodo*.{txt,ini,add}", GLOB_BRACE, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        CLEANUP(freep) char *text = NULL;

        file_read(found.gl_pathv[i], WORKTODO_SIZE_MAX, &text, NULL);
        for (char *rest = text; rest;)
            count += is_assignment(strsep(&rest, "\n"));
    }
    if (count > 0)
        *ret = xasprintf("%u GIMPS assignment%s", count, count == 1 ? "" : "s");
    return found.gl_pathc > 0;
}
