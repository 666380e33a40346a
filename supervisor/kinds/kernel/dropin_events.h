/* Saying when a rig takes up other dropped-in code than it last ran, across restarts too. */
#pragma once

#include "supervisor/slots/service.h"

/* Call it once a profile is in force. It adds an event for each kernel whose drop-ins changed. */
void dropin_events_tell(const struct service_context *context, const struct profile *profile);
