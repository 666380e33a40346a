/* A drop-in's answers.json. */
#pragma once

#include "kernels/api/manifest.h"
#include "kernels/dropin/contents.h"
#include "lib/base/json.h"

/* Into a new array, as struct kernel describes it. It refuses an answer that could not fail. */
int answers_read(const struct manifest *manifest, const struct contents *contents, json_t **ret,
                 char **error);
