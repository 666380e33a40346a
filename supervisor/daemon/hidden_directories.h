/* Tells the isolation which directory is whose, and remembers those of jobs that have gone. */
#pragma once

#include "supervisor/daemon/config.h"
#include "supervisor/slots/slot.h"

/* Call it for each new plan, before any of its tasks starts. */
void hidden_directories_adopt(struct isolation *isolation, const struct config *config,
                              const struct slots *slots, const char *state_folder);
