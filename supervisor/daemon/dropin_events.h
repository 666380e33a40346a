/* Saying when a rig takes up other dropped-in code than it last ran, across restarts too. */
#pragma once

#include "daemon/config.h"
#include "daemon/journal.h"

/* Call it once a profile is in force. It adds an event for each kernel whose drop-ins changed. */
void dropin_events_tell(struct config *config, struct journal *journal);
