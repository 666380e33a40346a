/* Profiles and rigs for the tests of the reader and the planner. */
#include "tests/unit/planning/fixture.h"

#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "tests/unit/support/unit.h"

char *problems_text(const struct problems *problems)
{
    char *text = xstrdup("");

    for (size_t i = 0; i < problems->count; i++)
        text_append(&text, "%u: %s%s\n", problems->items[i].line,
                    problems->items[i].severity == SEVERITY_WARNING ? "warning: " : "",
                    problems->items[i].message);
    return text;
}

struct profile *parse(const char *text)
{
    CLEANUP(problems_clear) struct problems problems = {0};
    struct profile *profile = NULL;

    if (profile_parse(text, strlen(text), "/", &profile, &problems) < 0)
        fail_msg("%s\n%s", text, problems_text(&problems));
    return profile;
}

char *problems_of(const char *text)
{
    CLEANUP(problems_clear) struct problems problems = {0};
    SCOPED_PROFILE *profile = NULL;
    int r = profile_parse(text, strlen(text), "/", &profile, &problems);

    assert_int_equal(r<0, problems.n_errors> 0);
    return problems_text(&problems);
}

/* The memory passes through text, as it does on its way to the disk. */
static json_t *stored_memory(const struct plan *plan)
{
    CLEANUP(json_decrefp) json_t *memory = plan_memory(plan);
    CLEANUP(freep) char *line = json_line(memory);

    return json_loads(line, 0, NULL);
}

struct plan *plan_of(const char *text, const struct rig *rig, const struct plan *before,
                     const char *shares)
{
    CLEANUP(problems_clear) struct problems problems = {0};
    CLEANUP(json_decrefp) json_t *memory = before ? stored_memory(before) : NULL;
    CLEANUP(json_decrefp) json_t *measured = shares ? json_loads(shares, 0, NULL) : NULL;
    SCOPED_PROFILE *profile = parse(text);
    struct plan *plan = NULL;

    assert_true(!shares || measured);
    if (plan_build(profile, rig, memory, measured, &plan, &problems) < 0)
        fail_msg("%s\n%s", text, problems_text(&problems));
    return plan;
}

const struct slot_plan *slot_of(const struct plan *plan, const char *id)
{
    for (size_t i = 0; i < plan->n_slots; i++)
        if (text_equal(plan->slots[i].id, id))
            return &plan->slots[i];
    fail_msg("there is no slot %s in %s", id, describe(plan));
}

char *describe(const struct plan *plan)
{
    char *text = xstrdup("");

    for (const struct slot_plan *slot = plan->slots; slot < plan->slots + plan->n_slots; slot++) {
        CLEANUP(freep) char *cpus = cpuset_format(&slot->cpus);

        text_append(&text, "%s%s", *text ? " " : "", slot->id);
        if (slot->has_gpu)
            text_append(&text, "@%d", slot->gpu.bus - 1);
        text_append(&text, ":%s%s", slot->waiting ? "waits" : cpus,
                    slot->idle_priority ? "(idle)" : "");
    }
    return text;
}
