/* Stages with the variants that were dropped in: STAGE/NAME.cl in the kernel's folder. */
#pragma once

#include "kernels/api/manifest.h"
#include "kernels/dropin/contents.h"
#include "kernels/runtime/kernel.h"

/* The variant of a drop-in kernel's stage that is STAGE.cl. */
#define OWN_VARIANT "default"

/* Each returns a new list, which borrows from its arguments. A file that is no variant is warned
 * of. */
struct kernel_stage *stages_extend(const struct kernel_stage *builtin,
                                   const struct contents *contents);
struct kernel_stage *stages_from_manifest(const struct manifest *manifest,
                                          const struct contents *contents);

/* NULL if there is none. */
const struct kernel_stage *stages_find(const struct kernel_stage *stages, const char *name);

void stages_free(struct kernel_stage *stages);
