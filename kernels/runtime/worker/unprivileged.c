/* The files that a worker must still reach once it has given up root. */
#include "kernels/runtime/worker/unprivileged.h"

#include <sys/stat.h>

#include "lib/base/strv.h"
#include "lib/base/text.h"

/* The kernel itself refuses to write over anything but an earlier result. */
static bool may_replace(const char *output, char *const *inputs)
{
    struct stat target;
    struct stat input;

    if (stat(output, &target) < 0)
        return true;
    STRV_FOREACH(path, inputs)
        if (stat(*path, &input) == 0 && input.st_dev == target.st_dev &&
            input.st_ino == target.st_ino)
            return false;
    return S_ISREG(target.st_mode);
}

int unprivileged_enter(struct worker_invocation *invocation, char **error)
{
    bool has_files = invocation->kernel->info->output_suffix != NULL;
    const char *output = has_files ? strv_get(invocation->parameters, "output") : NULL;
    CLEANUP(strv_freep) char **paths = NULL;

    if (geteuid() != 0)
        return 0;
    STRV_FOREACH(parameter, invocation->parameters)
        if (has_files && !text_after(*parameter, "output="))
            strv_add(&paths, strchr(*parameter, '=') + 1);

    int r = output && may_replace(output, paths) ? diversion_new(output, &invocation->output, error)
                                                 : 0;
    if (r < 0)
        return r;
    if (invocation->output)
        strv_set(&invocation->parameters, "output", invocation->output->draft);
    else if (output)
        strv_add(&paths, output);
    /* The tuner starts more workers, and each reads the drop-in again. */
    if (invocation->dropin && invocation->seconds > 0)
        strv_add(&paths, invocation->dropin->contents.folder);
    return foreground_drop_root(paths, error);
}
