/* What a rig remembers. */
#include "supervisor/store/settings.h"

#include <errno.h>

#include "lib/base/alloc.h"
#include "lib/base/log.h"
#include "lib/base/text.h"

struct settings {
    struct store *store;
    json_t *values;
    json_t *unwritten;
    bool has_been_read;
};

static void take_setting(sqlite3_stmt *row, void *userdata)
{
    json_object_set_new(userdata, store_text(row, 0), store_json(row, 1));
}

/* What was set while nothing could be read adds to what is stored. */
static void merge(struct settings *settings, const char *name, json_t *stored)
{
    json_t *own = json_object_get(settings->values, name);

    /* Cards that were numbered meanwhile get their old indexes back at the next start. */
    if (text_equal(name, SETTING_HARDWARE)) {
        json_object_del(settings->values, name);
        json_object_del(settings->unwritten, name);
    } else if (json_is_object(own)) {
        json_object_update_missing(own, stored);
    } else if (json_is_array(own)) {
        for (size_t i = 0; i < json_array_size(stored); i++)
            json_array_insert(own, i, json_array_get(stored, i));
    }
}

int settings_adopt(struct settings *settings, struct store *from)
{
    CLEANUP(json_decrefp) json_t *stored = json_object();
    const char *name;
    json_t *value;

    if (store_read(from, take_setting, stored, "SELECT name, value FROM settings", "") < 0)
        return -EIO;
    if (!settings->has_been_read)
        json_object_foreach(stored, name, value)
            merge(settings, name, value);
    json_object_update_missing(settings->values, stored);
    settings->has_been_read = true;
    return 0;
}

struct settings *settings_new(struct store *store)
{
    struct settings *settings = NEW(struct settings);

    settings->store = store;
    settings->values = json_object();
    settings->unwritten = json_object();
    settings_adopt(settings, store);
    return settings;
}

int settings_load(struct store *store, struct settings **ret, char **error)
{
    CLEANUP(settings_freep) struct settings *settings = settings_new(store);

    if (!settings->has_been_read)
        return fail(error, -EIO, "cannot read %s: %s", STORE_FILE, store_read_failure(store));
    *ret = TAKE(settings);
    return 0;
}

int settings_rewrite(struct settings *settings)
{
    settings_adopt(settings, settings->store);
    json_object_update(settings->unwritten, settings->values);
    return settings_flush(settings);
}

bool settings_is_sound(const char *name, const json_t *value)
{
    static const struct {
        const char *name;
        json_type type;
    } types[] = {
        {SETTING_HARDWARE, JSON_OBJECT}, {SETTING_PLAN, JSON_OBJECT},
        {SETTING_SHARES, JSON_OBJECT},   {SETTING_ORDERS, JSON_ARRAY},
        {SETTING_PROFILE, JSON_OBJECT},  {SETTING_REBOOTS, JSON_INTEGER},
        {SETTING_LOSSES, JSON_ARRAY},
    };

    for (size_t i = 0; value && i < ARRAY_SIZE(types); i++)
        if (text_equal(types[i].name, name))
            return json_typeof(value) == types[i].type;
    return value != NULL;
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
