/* A kernel's tuned settings, for people. */
#pragma once

#include "lib/base/json.h"

/* Allocates "NAME=VALUE NAME=VALUE", or "defaults". */
char *settings_text(json_t *settings);
