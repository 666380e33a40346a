/* Named JSON values that a rig remembers. One that the disk refuses is kept, and written later. */
#pragma once

#include "store/store.h"

#define SETTING_HARDWARE "hardware"
#define SETTING_PLAN "plan"
#define SETTING_SHARES "shares"
#define SETTING_ORDERS "orders"
#define SETTING_PROFILE "last-good-profile"
#define SETTING_REBOOTS "reboots"

struct settings;

/* Reads them all. `store` is borrowed for good. */
int settings_load(struct store *store, struct settings **ret, char **error);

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
