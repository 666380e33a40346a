/* Named JSON values that a rig remembers. One that the disk refuses is kept, and written later. */
#pragma once

#include "supervisor/store/store.h"

#define SETTING_HARDWARE "hardware"
#define SETTING_PLAN "plan"
#define SETTING_SHARES "shares"
#define SETTING_ORDERS "orders"
#define SETTING_PROFILE "last-good-profile"
#define SETTING_REBOOTS "reboots"
#define SETTING_LOSSES "losses"
#define SETTING_LAST_RESULT "last-result" /* Its id at the last clean stop. */

struct settings;

/* Reads them all. `store` is borrowed for good. */
int settings_load(struct store *store, struct settings **ret, char **error);

/* As settings_load(), but with none if they cannot be read. */
struct settings *settings_new(struct store *store);

/* Takes over the stored values that it lacks. */
int settings_adopt(struct settings *settings, struct store *from);

/* For a store that has another database now: adopts its values, and writes its own again. */
int settings_rewrite(struct settings *settings);

/* Whether a value, which may be NULL, is of the type that its name calls for. */
bool settings_is_sound(const char *name, const json_t *value);

/* Borrowed until that name is next set. NULL if it never was. */
const json_t *settings_get(const struct settings *settings, const char *name);

/* Keeps a copy. An equal value costs no write. -EIO if it is not yet on the disk. */
int settings_set(struct settings *settings, const char *name, const json_t *value);

/* As settings_set(), but it waits for the next write, and is stored in one with that. */
void settings_stage(struct settings *settings, const char *name, const json_t *value);

/* Writes what is still unwritten. */
int settings_flush(struct settings *settings);

void settings_free(struct settings *settings);
DEFINE_CLEANUP(struct settings *, settings_free)
