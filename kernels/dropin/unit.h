/*
 * A drop-in's unit is {"start", "count"}. One that stands alone, as a known answer's does, also has
 * "parameters": an object with the text of each.
 */
#pragma once

#include "kernels/api/manifest.h"
#include "lib/base/json.h"

json_t *dropin_unit_to_json(uint64_t start, uint64_t count);

/* Fails with -EINVAL. */
int dropin_unit_from_json(const json_t *unit, uint64_t *ret_start, uint64_t *ret_count,
                          char **error);

json_t *dropin_default_parameters(const struct manifest *manifest);

/* Checks a value, and sets it in such an object. */
int dropin_set_parameter(const struct manifest *manifest, json_t *parameters, const char *name,
                         const char *text, char **error);
