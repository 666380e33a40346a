/* Comparing the stored units with the slots that there are. */
#include "supervisor/kinds/kernel/left_units.h"

#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "supervisor/kinds/kernel/launch.h"

/* The unfinished units that have been an event, by job and kernel. */
#define SETTING_LEFT_UNITS "left-units"

struct unit_search {
    const struct slots *slots;
    json_t *found; /* As the setting: {"JOB KERNEL": [JOB, KERNEL, COUNT]} */
};

static bool has_slot(const struct slots *slots, const char *job, const char *kernel)
{
    for (size_t i = 0; i < slots->count; i++) {
        SLOT_FOREACH_INSTANCE(instance, slots->items[i]) {
            const struct launch *launch = instance->launch;

            if (kernel_launch_of(launch) && text_equal(launch->job, job) &&
                text_equal(kernel_launch_of(launch)->kernel->name, kernel))
                return true;
        }
    }
    return false;
}

static void on_units(sqlite3_stmt *row, void *userdata)
{
    const struct unit_search *search = userdata;
    const char *job = store_text(row, 0);
    const char *kernel = store_text(row, 1);
    int count = sqlite3_column_int(row, 2);
    CLEANUP(freep) char *key = xasprintf("%s %s", job, kernel);

    if (!has_slot(search->slots, job, kernel))
        json_object_set_new(search->found, key, json_pack("[ssi]", job, kernel, count));
}

void left_units_tell(const struct service_context *context)
{
    CLEANUP(json_decrefp) json_t *found = json_object();
    const char *key;
    json_t *row;

    /* A drop-in's rows with parameters after its name have a plain copy while they are in use. */
    if (store_read(context->store, on_units, &(struct unit_search){context->slots, found},
                   "SELECT job, kernel, count(*) FROM open_units WHERE kernel NOT LIKE '% %' "
                   "GROUP BY job, kernel",
                   "") < 0)
        return;
    json_object_foreach(found, key, row) {
        const char *job;
        const char *kernel;
        int count;

        if (json_object_get(settings_get(context->settings, SETTING_LEFT_UNITS), key) ||
            json_unpack(row, "[ssi]", &job, &kernel, &count) < 0)
            continue;
        event_log_add(context->event_log, LOG_WARNING, job,
                      "has left %d unfinished unit%s of %s. Any job with the same work takes that "
                      "over. If none has it, put the job back as it was",
                      count, count == 1 ? "" : "s", kernel);
    }
    settings_set(context->settings, SETTING_LEFT_UNITS, found);
}
