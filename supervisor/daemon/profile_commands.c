/* Showing the profile, and previewing and applying edits. */
#include "supervisor/daemon/profile_commands.h"

#include <errno.h>
#include <inttypes.h>

#include "lib/base/alloc.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "supervisor/daemon/web_access/edit.h"
#include "supervisor/daemon/web_access/web_access.h"

/* The edited file, and what would come of it. */
struct draft {
    char *bytes;
    size_t size;
    struct problems problems;
    struct plan *plan; /* NULL if it has errors. */
};

static void draft_clear(struct draft *draft)
{
    free(draft->bytes);
    problems_clear(&draft->problems);
    plan_free(draft->plan);
}

/* Not a hash of the file, against which a reader could try passwords at leisure. */
static json_t *revision_of(const struct supervisor *supervisor)
{
    return json_sprintf("%" PRIx64 "-%u", supervisor->started_usec, supervisor->config.n_reads);
}

json_t *profile_command_show(struct supervisor *supervisor, const json_t *request)
{
    const struct config *config = &supervisor->config;
    const struct rig *rig = monitor_rig(supervisor->cards.monitor);
    struct web_access_listings listings = web_access_listings(supervisor->web_access);
    bool runs_another = config->state != CONFIG_OK && config->profile;
    json_t *view = config_to_json(config);

    json_object_set_new(view, "revision", revision_of(supervisor));
    json_object_set(view, "lines", listings.file);
    json_object_set(view, "running_lines", runs_another ? listings.good : json_null());
    json_object_set_new(view, "sections",
                        config->bytes ? edit_offers(config->bytes, config->size, rig)
                                      : json_array());
    return control_success(view);
}

static bool file_is_as_read(const struct config *config)
{
    CLEANUP(freep) char *bytes = NULL;
    size_t size;

    return config->bytes && file_read(config->path, PROFILE_SIZE_MAX, &bytes, &size) == 0 &&
           size == config->size && memcmp(bytes, config->bytes, size) == 0;
}

/* Returns a refusal, or fills `draft` and returns NULL. */
static json_t *make_draft(const struct supervisor *supervisor, const json_t *request,
                          struct draft *draft)
{
    const struct config *config = &supervisor->config;
    CLEANUP(json_decrefp) json_t *revision = revision_of(supervisor);
    CLEANUP(freep) char *error = NULL;

    if (!json_equal(json_object_get(request, "revision"), revision))
        return web_access_refusal("changed", "these edits are for another revision of the profile; "
                                             "discard them and start again");
    if (!file_is_as_read(config))
        return web_access_refusal("changed",
                                  "the file has changed since it was loaded; reload it first");

    int r = edit_profile(config->bytes, config->size, json_object_get(request, "edits"),
                         &draft->bytes, &draft->size, &error);
    if (r < 0)
        return r == -EPERM ? web_access_refusal("forbidden", error) : control_failure("%s", error);
    config_try(config, draft->bytes, draft->size, monitor_rig(supervisor->cards.monitor), NULL,
               &draft->plan, &draft->problems);
    return NULL;
}

static json_t *draft_to_json(const struct draft *draft)
{
    json_t *slots = json_array();

    for (size_t i = 0; draft->plan && i < draft->plan->n_slots; i++)
        json_array_append_new(slots, slot_plan_to_json(&draft->plan->slots[i]));
    return json_pack("{s:b, s:o, s:o}", "valid", draft->plan != NULL, "problems",
                     problems_to_json(&draft->problems), "slots", slots);
}

json_t *profile_command_preview(struct supervisor *supervisor, const json_t *request)
{
    CLEANUP(draft_clear) struct draft draft = {0};

    return make_draft(supervisor, request, &draft) ?: control_success(draft_to_json(&draft));
}

static void record_edits(struct event_log *event_log, const json_t *edits)
{
    for (size_t i = 0; i < json_array_size(edits); i++) {
        const json_t *edit = json_array_get(edits, i);
        const char *value = json_get_text(edit, "value");

        event_log_add(event_log, LOG_INFO, "profile", "edited on command: [%s] %s %s%s",
                      json_get_text(edit, "section"), json_get_text(edit, "key"),
                      value ? "= " : "removed", value ?: "");
    }
}

json_t *profile_command_apply(struct supervisor *supervisor, const json_t *request)
{
    CLEANUP(draft_clear) struct draft draft = {0};
    const char *path = supervisor->config.path;

    if (supervisor->is_stopping)
        return control_failure("the rig is shutting down");

    json_t *refusal = make_draft(supervisor, request, &draft);
    if (refusal)
        return refusal;
    if (!draft.plan) {
        refusal = control_failure("the profile would have errors, so nothing was changed");
        json_object_set_new(refusal, "data", draft_to_json(&draft));
        return refusal;
    }

    int r = file_rewrite(path, draft.bytes, draft.size);
    if (r < 0)
        return control_failure("cannot write %s: %s; edit the file itself", path, strerror(-r));
    record_edits(&supervisor->event_log, json_object_get(request, "edits"));
    if (!supervisor_reload(supervisor))
        return control_failure("the profile was saved, but could not be loaded again");
    return control_success(draft_to_json(&draft));
}
