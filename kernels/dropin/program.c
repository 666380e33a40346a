/* Joining a drop-in's files into one program. Pure. */
#include "kernels/dropin/program.h"

#include <ctype.h>

#include "kernels/dropin/survey.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"

json_t *program_settings(const struct kernel_setup *setup)
{
    json_t *settings = json_object();

    for (const struct kernel_tunable *tunable = setup->kernel->tunables; tunable->name; tunable++)
        json_object_set_new(
            settings, tunable->name,
            json_string(kernel_setting(setup, tunable->name) ?: tunable->values[0]));
    return settings;
}

static void append_definitions(char **source, const struct kernel_setup *setup)
{
    for (const struct kernel_tunable *tunable = setup->kernel->tunables; tunable->name; tunable++) {
        CLEANUP(freep) char *name = xstrdup(tunable->name);

        for (char *letter = name; *letter; letter++)
            *letter = (char)toupper((unsigned char)*letter);
        text_append(source, "#define %s %s\n", name, kernel_setting(setup, tunable->name));
    }
}

static int append_file(char **source, const struct dropin *dropin, const char *stem, char **error)
{
    CLEANUP(freep) char *path = xasprintf("%s.cl", stem);
    const struct content *file;

    int r = contents_find(&dropin->contents, path, &file, error);
    if (r == 0)
        text_append(source, "%s", file->source);
    return r;
}

int program_source(const struct dropin *dropin, const struct kernel_setup *setup, char **ret,
                   char **error)
{
    const struct content *common = contents_get(&dropin->contents, COMMON_FILE);
    CLEANUP(freep) char *source = NULL;
    int r = 0;

    append_definitions(&source, setup);
    if (!dropin->manifest->has_host)
        survey_append_types(&source, dropin->manifest);
    if (common)
        text_append(&source, "%s", common->source);
    for (const struct kernel_stage *stage = dropin->stages; stage->name && r == 0; stage++) {
        const struct kernel_variant *variant = kernel_variant(setup, stage->name);

        if (variant->source)
            text_append(&source, "%s", variant->source);
        else
            r = append_file(&source, dropin, stage->name, error);
    }
    r = r ?: append_file(&source, dropin, "device", error);
    if (r < 0)
        return r;
    if (!dropin->manifest->has_host)
        survey_append_code(&source);
    *ret = TAKE(source);
    return 0;
}
