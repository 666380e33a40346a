/* Whole numbers in JSON. Those that can pass 2^53 are written as strings. */
#pragma once

#include "lib/base/json.h"
#include "lib/base/u128.h"

json_t *number_to_json(u128 value);

/* Reads a member that is a string or an integer. False if it is anything else, or above `max`. */
bool number_get(const json_t *object, const char *key, u128 max, u128 *ret);
