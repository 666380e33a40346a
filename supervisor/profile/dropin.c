/*
 * Jobs that use the folder of drop-ins. What is there can change while the profile does not, so a
 * fault that depends on it is a warning, and stops that job alone.
 */
#include "kernels/api/manifest.h"
#include "lib/base/alloc.h"
#include "lib/base/file.h"
#include "lib/base/strv.h"
#include "lib/base/text.h"
#include "supervisor/profile/parser.h"

/* [rig] may come after the job. */
static char *find_folder(const struct profile *profile)
{
    const struct entry *entry = document_find(profile->document, "rig", "kernels");
    CLEANUP(freep) char *path = entry ? key_value(NULL, entry) : NULL;

    return path ? path_resolve(profile->folder, path) : NULL;
}

static void give_up(struct parser *parser, struct job *job, unsigned line, const char *problem)
{
    PARSER_WARNING(parser, line, "[job %s] cannot run: %s", job->name, problem);
    if (!job->manifest->problem)
        job->manifest->problem = xasprintf("line %u of the profile: %s", line, problem);
}

static void read_parameter(struct parser *parser, struct job *job, const struct entry *entry)
{
    const char *name = text_after(entry->key, "param.");
    CLEANUP(freep) char *value = key_value(NULL, entry);
    CLEANUP(freep) char *error = NULL;

    for (const char *const *known = manifest_range_names; *known; known++)
        if (text_equal(*known, entry->key))
            name = *known;
    if (!name)
        return;
    if (strv_get(job->parameters, name))
        PARSER_ERROR(parser, entry->line, "\"%s\" is already set above; keep one of them", name);
    else if (manifest_check_parameter(job->manifest, name, value, &error) < 0)
        give_up(parser, job, entry->line, error);
    else
        strv_set(&job->parameters, name, value);
}

static void read_parameters(struct parser *parser, struct job *job)
{
    const struct section *section = job->section;
    CLEANUP(freep) char *error = NULL;
    struct kernel_range range;

    for (size_t i = 0; i < section->n_entries; i++)
        read_parameter(parser, job, &section->entries[i]);
    if (manifest_range(job->manifest, job->parameters, &range, &error) < 0)
        give_up(parser, job, job->line, error);
}

bool parser_read_dropin_job(struct parser *parser, struct job *job)
{
    static const char *const own_keys[] = {"kernel", "start", "count", "unit_size", NULL};
    const struct entry *entry = section_find(job->section, "kernel");
    CLEANUP(freep) char *folder = entry ? find_folder(parser->profile) : NULL;
    CLEANUP(freep) char *name = folder ? key_value(NULL, entry) : NULL;
    CLEANUP(freep) char *error = NULL;

    if (!name || !*name || catalog_find(name))
        return false;

    parser_apply_section(parser, job->section, own_keys, job);
    job->kind = &kernel_kind;
    job->kernel = text_lower(name);
    job->manifest = manifest_from_file(
        folder, job->kernel, &loaded_dropins_find(parser->dropins, folder, job->kernel)->manifest);
    if (manifest_check_args(job->args, &error) < 0)
        PARSER_ERROR(parser, section_line(job->section, "args"), "args: %s", error);
    if (job->manifest->problem)
        give_up(parser, job, entry->line, job->manifest->problem);
    else
        read_parameters(parser, job);
    return true;
}

void parser_stamp_dropins(struct parser *parser, struct job *job)
{
    CLEANUP(freep) char *folder = find_folder(parser->profile);

    if (!folder || !job->kernel || !manifest_is_name(job->kernel))
        return;

    job->dropin_stamp = loaded_dropins_find(parser->dropins, folder, job->kernel)->stamp;
    if (job->manifest && job->manifest->problem)
        job->dropin_stamp ^= text_hash(job->manifest->problem);
}
