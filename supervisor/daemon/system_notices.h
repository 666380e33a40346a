/* What the system around the supervisor has to tell the owner, such as an update that failed. */
#pragma once

#include "base/json.h"

/* Appends the line in each file of the folder that $CRUNCHBOX_NOTICES names, by file name. */
void system_notices_add(json_t *notices);
