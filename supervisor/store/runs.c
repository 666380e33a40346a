/* Stored as {NAME: {"identity": HEX, "state": WORD}}. */
#include "supervisor/store/runs.h"

#include <inttypes.h>

#include "lib/base/alloc.h"
#include "lib/base/text.h"

#define SETTING_RUNS "runs"

static const char *const words[] = {
    [RUN_UNFINISHED] = "unfinished",
    [RUN_DONE] = "done",
    [RUN_FAILED] = "failed",
};

static const json_t *all_of(const struct runs *runs)
{
    return runs->draft ?: settings_get(runs->settings, SETTING_RUNS);
}

static json_t *record_of(struct run_key key, enum run_state state)
{
    if (state == RUN_NONE)
        return NULL;
    /* Work that a reload has cut short is to be finished under the new terms. */
    return json_pack("{s:o, s:s}", "identity",
                     json_sprintf("%" PRIx64, state == RUN_UNFINISHED ? 0 : key.identity), "state",
                     words[state]);
}

enum run_state runs_find(const struct runs *runs, struct run_key key)
{

    const json_t *stored = json_object_get(all_of(runs), key.name);

    for (enum run_state state = RUN_UNFINISHED; stored && state < ARRAY_SIZE(words); state++) {
        CLEANUP(json_decrefp) json_t *record = record_of(key, state);

        if (json_equal(record, stored))
            return state;
    }
    return RUN_NONE;
}

void runs_note(struct runs *runs, struct run_key key, enum run_state state)
{

    const json_t *all = all_of(runs);

    if (state == RUN_NONE && !json_object_get(all, key.name))
        return;
    if (!runs->draft)
        runs->draft = json_is_object(all) ? json_deep_copy(all) : json_object();
    if (state == RUN_NONE)
        json_object_del(runs->draft, key.name);
    else
        json_object_set_new(runs->draft, key.name, record_of(key, state));
}

void runs_save(struct runs *runs)
{
    if (runs->draft)
        settings_set(runs->settings, SETTING_RUNS, runs->draft);
    json_decref(TAKE(runs->draft));
}
