/* Saying when a rig takes up other dropped-in code than it last ran, across restarts too. */
#pragma once

#include "supervisor/daemon/config.h"
#include "supervisor/store/logs/event_log.h"

/* Call it once a profile is in force. It adds an event for each kernel whose drop-ins changed. */
void dropin_events_tell(struct config *config, struct event_log *event_log);
