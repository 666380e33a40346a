/* What a rig remembers. */
#include "store/settings.h"

#include <errno.h>

#include "base/alloc.h"
#include "base/log.h"

struct settings {
    struct store *store;
    json_t *values;
    json_t *unwritten;
};

static void take_setting(sqlite3_stmt *row, void *userdata)
{
    json_object_set_new(userdata, store_text(row, 0), store_json(row, 1));
}

int settings_load(struct store *store, struct settings **ret, char **error)
{
    CLEANUP(settings_freep) struct settings *settings = NEW(struct settings);

    settings->store = store;
    settings->values = json_object();
    settings->unwritten = json_object();
    if (store_read(store, take_setting, settings->values, "SELECT name, value FROM settings", "") <
        0)
        return fail(error, -EIO, "cannot read %s: %s", STORE_FILE, store_read_failure(store));
    *ret = TAKE(settings);
    return 0;
}

const json_t *settings_get(const struct settings *settings, const char *name)
{
    return json_object_get(settings->values, name);
}

void settings_stage(struct settings *settings, const char *name, const json_t *value)
{
    if (!json_equal(value, settings_get(settings, name))) {
        json_t *copy = json_deep_copy(value);

        json_object_set_new(settings->values, name, copy);
        json_object_set(settings->unwritten, name, copy);
    }
}

int settings_set(struct settings *settings, const char *name, const json_t *value)
{
    settings_stage(settings, name, value);
    return settings_flush(settings);
}

int settings_flush(struct settings *settings)
{
    const char *name;
    json_t *value;

    if (json_object_size(settings->unwritten) == 0)
        return 0;
    store_begin(settings->store, STORE_DURABLE);
    json_object_foreach(settings->unwritten, name, value)
        store_write(settings->store, "REPLACE INTO settings VALUES (?, ?)", "sj", name, value);

    int r = store_commit(settings->store);
    if (r == 0)
        json_object_clear(settings->unwritten);
    return r;
}

void settings_free(struct settings *settings)
{
    if (!settings)
        return;
    json_decref(settings->values);
    json_decref(settings->unwritten);
    free(settings);
}
