/* What a database must be like to be used. */
#pragma once

#include <sqlite3.h>
#include <stdbool.h>

#include "lib/base/macros.h"

DEFINE_CLEANUP(sqlite3_stmt *, sqlite3_finalize)

/* Allocates an SQL condition that each sound row of a table meets, for use on this connection. */
char *soundness_condition(sqlite3 *db, const char *table);

/* Whether the last failure on `db` means that its file is damaged. */
bool soundness_is_damage(sqlite3 *db);

/*
 * Checks the tables that work depends on, which are small, or with `is_thorough` every page and
 * row. -EUCLEAN: it is damaged. -EIO: it could not be checked.
 */
int soundness_check(sqlite3 *db, bool is_thorough, char **error);

/* Likewise, for every page and row of one table. */
int soundness_check_table(sqlite3 *db, const char *table, char **error);
