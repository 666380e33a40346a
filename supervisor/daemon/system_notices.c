/* Reading the system's notices. Their folder lies in memory, so this waits for no disk. */
#include "daemon/system_notices.h"

#include <glob.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/text.h"

#define NOTICES_MAX 16
#define NOTICE_SIZE_MAX 4096

void system_notices_add(json_t *notices)
{
    const char *folder = getenv("CRUNCHBOX_NOTICES");
    CLEANUP(globfree) glob_t found = {0};

    if (!folder || !*folder)
        return;

    CLEANUP(freep) char *pattern = path_resolve(folder, "*");
    glob(pattern, 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc && i < NOTICES_MAX; i++) {
        CLEANUP(freep) char *text = NULL;

        if (file_read(found.gl_pathv[i], NOTICE_SIZE_MAX, &text, NULL) < 0)
            continue;
        text[strcspn(text, "\n")] = '\0';
        if (*text)
            json_array_append_new(notices, json_text(text));
    }
}
