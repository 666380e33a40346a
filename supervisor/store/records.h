/* The results that beat all their job's earlier ones, by the measure that their kernel names. */
#pragma once

#include "supervisor/store/store.h"

/* Within the transaction that writes the result. */
void records_consider(struct store *store, const json_t *entry);

/* An array of the newest `limit`, newest first: {"time", "job", "measure", "value", "found_at"}. */
int records_read(struct store *store, int64_t limit, json_t **ret);
