/* Reading a kernel's settings, and judging its results. Pure. */
#include "kernels/runtime/kernel.h"

#include <errno.h>
#include <math.h>

#include "lib/base/alloc.h"
#include "lib/base/log.h"
#include "lib/base/strv.h"
#include "lib/base/text.h"

static bool is_chosen(const struct kernel_setup *setup, const char *name, const char *value)
{
    return text_same(strv_get(setup->settings, name), value);
}

const char *kernel_setting(const struct kernel_setup *setup, const char *name)
{
    for (const struct kernel_tunable *tunable = setup->kernel->tunables; tunable && tunable->name;
         tunable++) {
        if (!text_equal(tunable->name, name) || !(tunable->backends & ON_BACKEND(setup->backend)))
            continue;
        for (const char *const *value = tunable->values; *value; value++)
            if (is_chosen(setup, name, *value))
                return *value;
        return tunable->values[0];
    }
    return NULL;
}

static const struct kernel_variant *choose_variant(const struct kernel_setup *setup,
                                                   const struct kernel_stage *stage)
{
    const struct kernel_variant *chosen = NULL;

    for (const struct kernel_variant *variant = stage->variants; variant->name; variant++)
        if (variant->backends & ON_BACKEND(setup->backend) &&
            (!chosen || is_chosen(setup, stage->name, variant->name)))
            chosen = variant;
    return chosen;
}

const struct kernel_variant *kernel_variant(const struct kernel_setup *setup, const char *stage)
{
    for (const struct kernel_stage *each = setup->kernel->stages; each && each->name; each++)
        if (text_equal(each->name, stage))
            return choose_variant(setup, each);
    return NULL;
}

static void offer(json_t *choices, const char *name, const char *value)
{
    if (!json_object_get(choices, name))
        json_object_set_new(choices, name, json_array());
    json_array_append_new(json_object_get(choices, name), json_string(value));
}

json_t *kernel_choices(const struct kernel *kernel, enum backend backend)
{
    json_t *choices = json_object();

    for (const struct kernel_tunable *each = kernel->tunables; each && each->name; each++)
        for (const char *const *value = each->values; *value; value++)
            if (each->backends & ON_BACKEND(backend))
                offer(choices, each->name, *value);
    for (const struct kernel_stage *each = kernel->stages; each && each->name; each++)
        for (const struct kernel_variant *variant = each->variants; variant->name; variant++)
            if (variant->backends & ON_BACKEND(backend))
                offer(choices, each->name, variant->name);
    return choices;
}

static bool agrees(const json_t *expected, const json_t *actual, const json_t *tolerance)
{
    if (json_equal(expected, actual))
        return true;
    if (!json_is_number(expected) || !json_is_number(actual))
        return false;
    /* Doubles cannot tell large integers apart. */
    if (!tolerance && json_is_integer(expected) && json_is_integer(actual))
        return false;
    return fabs(json_number_value(expected) - json_number_value(actual)) <=
           json_number_value(tolerance);
}

int kernel_compare(const struct kernel *kernel, const json_t *answer, const json_t *result,
                   char **error)
{
    json_t *members = json_object_get(answer, "result");
    const char *name;
    json_t *expected;

    if (kernel->compare)
        return kernel->compare(answer, result, error);
    json_object_foreach(members, name, expected) {
        const json_t *actual = json_object_get(result, name);

        if (!actual)
            return fail(error, -EBADMSG, "%s is missing", name);
        if (agrees(expected, actual, json_object_get(json_object_get(answer, "tolerance"), name)))
            continue;

        CLEANUP(freep) char *found = json_line(actual);
        CLEANUP(freep) char *wanted = json_line(expected);
        return fail(error, -EBADMSG, "%s is %s, but should be %s", name, found, wanted);
    }
    return 0;
}

bool kernel_runs_on(const struct kernel *kernel, enum backend backend)
{
    return !kernel->backends || kernel->backends & ON_BACKEND(backend);
}
