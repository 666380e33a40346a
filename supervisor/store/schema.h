/* The database's layout. */
#pragma once

/* Entry N takes version N to N + 1, which is kept in user_version. A released entry never changes.
 */
extern const char *const schema_migrations[];
extern const int schema_version;

/* Tables that leave the version as it is, since an older release can do without them. */
extern const char schema_additions[];
