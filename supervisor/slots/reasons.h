/* A tenant's state in the owner's words. Each function allocates its result. */
#pragma once

#include "supervisor/slots/instance.h"

/* Why its task is ending. `text` came with the event, and `locks` names lock files. Both may be
 * NULL. */
char *wording_cause(const struct tenant *tenant, const char *text, const char *locks);

/* Why it is in its state, and what comes next. NULL where the state is its slot's to explain. */
char *wording_reason(const struct tenant *tenant, uint64_t now_usec);

/* Advice on its share of the cores, or NULL. */
char *wording_hint(const struct tenant *tenant);

/* Sets the members of a slot's status that tell of its task. */
void wording_describe(const struct tenant *tenant, json_t *slot, uint64_t now_usec);

/* Only those that tell how fast it works, and its runner's own. */
void wording_describe_pace(const struct tenant *tenant, json_t *slot, uint64_t now_usec);
