/* The database's layout. */
#pragma once

/* Entry N takes version N to N + 1, which is kept in user_version. A released entry never changes.
 */
extern const char *const schema_migrations[];
extern const int schema_version;
