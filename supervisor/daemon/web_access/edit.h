/* The changes that a browser may make to a profile. Pure. */
#pragma once

#include "lib/base/json.h"
#include "supervisor/hardware/rig.h"

#define EDITS_MAX 200

/*
 * Makes `edits`, an array of {"section": "job fold", "key", "value"}, in which a null value removes
 * the key. Only keys marked KEY_WEB_SAFE can be edited, and no job can be added. Every other byte
 * stays as it is, in any encoding. The result is allocated, and is not yet known to be valid.
 */
int edit_profile(const char *bytes, size_t size, const json_t *edits, char **ret, size_t *ret_size,
                 char **error);

/* What can be edited: a new array of {"name", "settings": [{"key", "value", "form", "help"}]}. */
json_t *edit_offers(const char *bytes, size_t size, const struct rig *rig);
