/* What a folder of drop-ins holds for one kernel: variants for it, or the kernel itself. */
#pragma once

#include "kernels/api/manifest.h"
#include "kernels/dropin/contents.h"
#include "kernels/runtime/kernel.h"

struct dropin {
    struct kernel kernel; /* First, so that the kernel leads back here. */
    struct contents contents;
    struct kernel_stage *stages;
    char *digest;
    char *notice; /* That the folder is not as it was loaded, or NULL. */

    /* Only for a kernel that is not built in. */
    struct manifest *manifest;
    char *code_digest;
    json_t *answers;
    struct kernel_tunable *tunables;
    struct kernel_class classes[2];
    char *trial_unit;
};

/* A built-in kernel with its variants from `folder`. One that is faulty fails when it is chosen. */
struct dropin *dropin_extend(const struct kernel *builtin, const char *folder);

/* Reads a kernel's files, as loaded.h has them. None of its code is compiled or run before an
 * engine opens. */
int dropin_load(const char *folder, const char *name, struct dropin **ret, char **error);

/* Checks a list of NAME=VALUE as a whole, and fills in what single_unit() needs. */
int dropin_complete_parameters(const struct dropin *dropin, char ***parameters, char **error);

void dropin_free(struct dropin *dropin);
DEFINE_CLEANUP(struct dropin *, dropin_free)
