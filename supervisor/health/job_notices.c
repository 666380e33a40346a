/* Gathering the runners' notices. */
#include "supervisor/health/job_notices.h"

#include "lib/base/alloc.h"

static void add_once(json_t *notices, const char *job, const char *text)
{
    CLEANUP(freep) char *line = xasprintf("[job %s]: %s", job, text);
    CLEANUP(json_decrefp) json_t *notice = json_text(line);
    const json_t *known;
    size_t i;

    json_array_foreach(notices, i, known)
        if (json_equal(known, notice))
            return;
    json_array_append(notices, notice);
}

void job_notices_add(const struct slots *slots, json_t *notices)
{
    for (size_t i = 0; i < slots->count; i++) {
        SLOT_FOREACH_INSTANCE(instance, slots->items[i]) {
            struct runner *runner = instance->runner;
            CLEANUP(freep) char *text = runner->type->notice ? runner->type->notice(runner) : NULL;

            if (text)
                add_once(notices, instance->launch->job, text);
        }
    }
}
