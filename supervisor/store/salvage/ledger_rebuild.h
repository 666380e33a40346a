/* Working out from the results where each kernel job stands, once its own rows are in doubt. */
#pragma once

#include <sqlite3.h>

#include "lib/base/json.h"

/* Whether an array of tables' names has one that holds the ledgers. */
bool ledger_is_among(const json_t *tables);

/*
 * For a database that nobody else has open. Afterwards each number that a range has dealt is in a
 * result or in one open unit, so none is skipped and none is stored twice.
 */
int ledger_rebuild(sqlite3 *db, char **error);
