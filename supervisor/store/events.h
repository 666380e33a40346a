/* The bounded history of what happened, as {"time", "severity", "subject", "message"}. */
#pragma once

#include "supervisor/store/store.h"

#define EVENTS_KEPT 5000

/* Stores an array of events, and drops the oldest past EVENTS_KEPT. */
int events_write(struct store *store, const json_t *events);

/* An array of the newest `limit`, oldest first. */
int events_read(struct store *store, int64_t limit, json_t **ret);
