/* Joining variants to their stages. */
#include "kernels/dropin/stages.h"

#include "lib/base/alloc.h"
#include "lib/base/log.h"
#include "lib/base/strv.h"
#include "lib/base/text.h"

const struct kernel_stage *stages_find(const struct kernel_stage *stages, const char *name)
{
    for (; stages && stages->name; stages++)
        if (text_equal(stages->name, name))
            return stages;
    return NULL;
}

static bool has_variant(const struct kernel_variant *variants, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++)
        if (text_equal(variants[i].name, name))
            return true;
    return false;
}

/* Allocates NAME if the path is STAGE/NAME.cl. */
static char *name_in_stage(const char *path, const char *stage)
{
    const char *file = text_after(text_after(path, stage) ?: "", "/");

    return file ? xstrndup(file, strlen(file) - strlen(".cl")) : NULL;
}

/* The new list owns its names. */
static struct kernel_variant *extend(const struct kernel_stage *stage, bool is_open,
                                     const struct contents *contents)
{
    struct kernel_variant *variants = NULL;
    size_t count = 0;

    for (const struct kernel_variant *own = stage->variants; own->name; own++)
        *ARRAY_APPEND(variants, count) =
            (struct kernel_variant){xstrdup(own->name), own->backends, own->source};
    for (size_t i = 0; i < contents->count && is_open; i++) {
        const struct content *content = &contents->items[i];
        CLEANUP(freep) char *name = name_in_stage(content->path, stage->name);

        if (name && manifest_is_name(name) && !has_variant(variants, count, name))
            *ARRAY_APPEND(variants, count) =
                (struct kernel_variant){TAKE(name), ON_DEVICES, content->source};
        else if (name)
            log_warning("%s/%s is left out; give it a name that is not taken, " MANIFEST_NAME_RULE,
                        contents->folder, content->path);
    }
    *ARRAY_APPEND(variants, count) = (struct kernel_variant){0};
    return variants;
}

/* A built-in kernel has no use for a file outside a stage's folder. */
static void warn_of_strays(const struct kernel_stage *stages, const struct contents *contents,
                           bool is_builtin)
{
    for (size_t i = 0; i < contents->count; i++) {
        const char *path = contents->items[i].path;
        CLEANUP(freep) char *name = xstrndup(path, strcspn(path, "/"));
        const struct kernel_stage *stage = stages_find(stages, name);

        if (is_builtin ? !stage || !stage->skeleton : !stage && strchr(path, '/'))
            log_warning("%s/%s is left out; move it to the folder of a stage that takes variants",
                        contents->folder, path);
    }
}

struct kernel_stage *stages_extend(const struct kernel_stage *builtin,
                                   const struct contents *contents)
{
    struct kernel_stage *stages = NULL;
    size_t count = 0;

    for (; builtin && builtin->name; builtin++) {
        struct kernel_stage *stage = ARRAY_APPEND(stages, count);

        *stage = *builtin;
        stage->variants = extend(builtin, builtin->skeleton != NULL, contents);
    }
    *ARRAY_APPEND(stages, count) = (struct kernel_stage){0};
    warn_of_strays(stages, contents, true);
    return stages;
}

struct kernel_stage *stages_from_manifest(const struct manifest *manifest,
                                          const struct contents *contents)
{
    static const struct kernel_variant own[] = {{.name = OWN_VARIANT, .backends = ON_DEVICES}, {0}};
    struct kernel_stage *stages = xcalloc(strv_length(manifest->stages) + 1, sizeof(*stages));
    struct kernel_stage *stage = stages;

    STRV_FOREACH(name, manifest->stages) {
        *stage = (struct kernel_stage){.name = *name, .variants = own};
        stage->variants = extend(stage, true, contents);
        stage++;
    }
    warn_of_strays(stages, contents, false);
    return stages;
}

void stages_free(struct kernel_stage *stages)
{
    for (const struct kernel_stage *stage = stages; stage && stage->name; stage++) {
        for (const struct kernel_variant *variant = stage->variants; variant->name; variant++)
            free((char *)variant->name);
        free((struct kernel_variant *)stage->variants);
    }
    free(stages);
}
