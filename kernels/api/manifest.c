/* Reading a manifest. */
#include "kernels/api/manifest.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>

#include "kernels/api/dropin_files.h"
#include "kernels/api/manifest_reader.h"
#include "lib/base/alloc.h"
#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/strv.h"
#include "lib/base/text.h"

#define SECTIONS_MAX 64
#define STEP_TIMEOUT_SECONDS 60
#define STEP_TIMEOUT_MAX_SECONDS 86400

/* Names that a job, a result or the bench has another use for. */
static const char *const reserved_names[] = {
    "start",   "count",   "unit_size", "args",   "parameters",
    "portion", "backend", "wait",      "device", NULL,
};

const char *const combination_names[] = {
    [COMBINE_SUM] = "sum",
    [COMBINE_MAX] = "max",
    [COMBINE_MIN] = "min",
    NULL,
};

static const char *const type_names[] = {
    [PARAMETER_INTEGER] = "integer",
    [PARAMETER_REAL] = "real",
    [PARAMETER_CHOICE] = "choice",
    NULL,
};

bool manifest_is_name(const char *text)
{
    size_t length = strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789_");

    return islower((unsigned char)*text) && !text[length] && length <= MANIFEST_NAME_MAX;
}

static void read_kernel(struct manifest *manifest, const struct manifest_reader *reader)
{
    static const char *const flags[] = {"no", "yes", NULL};
    uint64_t seconds = reader_integer(reader, "step_timeout", STEP_TIMEOUT_SECONDS);

    manifest->rate_unit = reader_text(reader, "rate_unit", "items/s");
    manifest->has_host = reader_choice(reader, "host", flags, 0);
    manifest->runs_on_cpu = reader_choice(reader, "cpu", flags, 0);
    manifest->start = reader_integer(reader, "start", 0);
    manifest->end = reader_integer(reader, "end", UINT64_MAX);
    manifest->first_unit = reader_integer(reader, "first_unit", 1);
    manifest->step_timeout_usec = seconds * USEC_PER_SEC;

    if (manifest->runs_on_cpu && !manifest->has_host)
        READER_ERROR(reader, "cpu", "only host code runs on the CPU back end; add \"host = yes\"");
    if (manifest->end <= manifest->start)
        READER_ERROR(reader, "end", "end is not above start; raise it");
    if (manifest->first_unit == 0)
        READER_ERROR(reader, "first_unit", "first_unit is 0; give at least 1");
    if (seconds == 0 || seconds > STEP_TIMEOUT_MAX_SECONDS)
        READER_ERROR(reader, "step_timeout", "step_timeout is out of range; give 1 to %d seconds",
                     STEP_TIMEOUT_MAX_SECONDS);
}

static void read_bound(const struct manifest_reader *reader, enum parameter_type type,
                       const char *key, long double *bound)
{
    CLEANUP(freep) char *text = reader_text(reader, key, NULL);
    CLEANUP(freep) char *error = NULL;

    if (text && type == PARAMETER_CHOICE)
        READER_ERROR(reader, key, "a choice has no %s; remove it", key);
    else if (text && manifest_read_number(type, key, text, bound, &error) < 0)
        READER_ERROR(reader, key, "%s", error);
}

static void read_parameter(struct manifest *manifest, const struct manifest_reader *reader)
{
    struct manifest_parameter *parameter =
        ARRAY_APPEND(manifest->parameters, manifest->n_parameters);
    CLEANUP(freep) char *initial = reader_text(reader, "default", NULL);
    CLEANUP(freep) char *error = NULL;

    parameter->name = xstrdup(reader->section->name);
    parameter->type = reader_choice(reader, "type", type_names, PARAMETER_INTEGER);
    parameter->values = reader_words(reader, "values");
    parameter->min = -INFINITY;
    parameter->max = INFINITY;
    read_bound(reader, parameter->type, "min", &parameter->min);
    read_bound(reader, parameter->type, "max", &parameter->max);

    if ((parameter->type == PARAMETER_CHOICE) != (parameter->values != NULL))
        READER_ERROR(reader, "values", "\"type = choice\" and \"values\" go together; give both");
    else if (!initial)
        READER_ERROR(reader, "default", "%s has no default; add one", parameter->name);
    else if (manifest_read_parameter(parameter, initial, &parameter->initial, &error) < 0)
        READER_ERROR(reader, "default", "%s", error);
}

static void read_result(struct manifest *manifest, const struct manifest_reader *reader)
{
    const char *name = reader->section->name;

    *ARRAY_APPEND(manifest->results, manifest->n_results) = (struct manifest_result){
        .name = xstrdup(name),
        .combination = reader_choice(reader, "combine", combination_names, COMBINE_SUM),
    };
    if (manifest->has_host)
        READER_ERROR(reader, "", "host code sets its own results; remove this section");
    else if (manifest->n_results > MANIFEST_RESULTS_MAX)
        READER_ERROR(reader, "", "there are too many results; keep at most %d",
                     MANIFEST_RESULTS_MAX);
    else if (text_equal(name + MAX(strlen(name), 3) - 3, "_at"))
        READER_ERROR(reader, "", "\"_at\" marks where a maximum or a minimum lies; rename it");
}

static void read_tunable(struct manifest *manifest, const struct manifest_reader *reader)
{
    struct manifest_tunable *tunable = ARRAY_APPEND(manifest->tunables, manifest->n_tunables);

    tunable->name = xstrdup(reader->section->name);
    tunable->values = reader_words(reader, "values");
    if (!tunable->values)
        READER_ERROR(reader, "values", "%s has no values; list some", tunable->name);
    else if (!manifest->has_host && text_equal(tunable->name, "group_size"))
        READER_ERROR(reader, "", "without host code, group_size is tuned already; remove it");
}

static void read_stage(struct manifest *manifest, const struct manifest_reader *reader)
{
    strv_add(&manifest->stages, reader->section->name);
}

static const struct section_type {
    const char *name;
    const char *keys[8];
    void (*read)(struct manifest *manifest, const struct manifest_reader *reader);
} section_types[] = {
    {"kernel",
     {"rate_unit", "host", "cpu", "start", "end", "first_unit", "step_timeout"},
     read_kernel},
    {"parameter", {"type", "default", "min", "max", "values"}, read_parameter},
    {"result", {"combine"}, read_result},
    {"tunable", {"values"}, read_tunable},
    {"stage", {NULL}, read_stage},
};

static void check_name(const struct document *document, const struct manifest_reader *reader)
{
    const char *name = reader->section->name;

    if (!manifest_is_name(name))
        READER_ERROR(reader, "", "\"%.40s\" cannot name a %s; " MANIFEST_NAME_RULE, name,
                     reader->section->type);
    for (const char *const *reserved = reserved_names; *reserved; reserved++)
        if (text_equal(*reserved, name))
            READER_ERROR(reader, "", "the name \"%s\" is reserved; choose another", name);
    for (const struct section *other = document->sections; other < reader->section; other++)
        if (text_equal(other->name, name))
            READER_ERROR(reader, "", "\"%.40s\" is already used on line %u; rename one", name,
                         other->line);
}

static void read_section(struct manifest *manifest, const struct document *document,
                         const struct manifest_reader *reader)
{
    const struct section *section = reader->section;
    const struct section_type *type = NULL;
    bool is_first = section == document->sections;

    for (size_t i = 0; i < ARRAY_SIZE(section_types); i++)
        if (text_equal(section->type, section_types[i].name))
            type = &section_types[i];
    if (!type) {
        READER_ERROR(reader, "",
                     "there is no section \"%.40s\"; write kernel, parameter, result, tunable or "
                     "stage",
                     section->type);
        return;
    }
    if (is_first != (type->read == read_kernel) || (is_first && *section->name)) {
        READER_ERROR(reader, "", "a manifest opens with its one [kernel]; put that at the top");
        return;
    }
    if (!is_first)
        check_name(document, reader);
    reader_check_keys(reader, type->keys);
    type->read(manifest, reader);
}

static void read_document(struct manifest *manifest, const struct document *document,
                          struct problems *problems)
{
    for (size_t i = 0; i < document->n_sections && problems->n_errors == 0; i++) {
        struct manifest_reader reader = {&document->sections[i], problems};

        if (i < SECTIONS_MAX)
            read_section(manifest, document, &reader);
        else
            READER_ERROR(&reader, "", "there are too many sections; keep at most %d", SECTIONS_MAX);
    }
    if (problems->n_errors == 0 && !manifest->has_host && manifest->n_results == 0)
        problems_add(problems, SEVERITY_ERROR, 1,
                     "the kernel has no result; add a [result NAME], or \"host = yes\"");
}

static struct manifest *manifest_new(const char *folder, const char *name)
{
    struct manifest *manifest = NEW(struct manifest);

    manifest->n_holders = 1;
    manifest->name = xstrdup(name);
    manifest->folder = xstrdup(folder);
    manifest->info = (struct kernel_info){
        .name = manifest->name,
        .rate_unit = "items/s",
        .parameters = manifest_range_names,
        .check_args = manifest_check_args,
        .manifest = manifest,
    };
    return manifest;
}

struct manifest *manifest_parse(const char *folder, const char *name, const char *bytes,
                                size_t size)
{
    CLEANUP(problems_clear) struct problems problems = {0};
    CLEANUP(document_freep) struct document *document = document_read(bytes, size, &problems);
    struct manifest *manifest = manifest_new(folder, name);

    read_document(manifest, document, &problems);
    if (problems.n_errors > 0)
        manifest->problem = xasprintf("%s/" MANIFEST_FILE ":%u: %s", folder,
                                      MAX(problems.items[0].line, 1), problems.items[0].message);
    else
        manifest->info.rate_unit = manifest->rate_unit;
    return manifest;
}

struct manifest_file manifest_read_file(const char *kernels_folder, const char *name)
{
    CLEANUP(freep) char *path = xasprintf("%s/%s/" MANIFEST_FILE, kernels_folder, name);
    struct manifest_file file = {.status = -EILSEQ};

    if (manifest_is_name(name))
        file.status = dropin_read(path, MANIFEST_SIZE_MAX, &file.bytes, &file.size);
    return file;
}

struct manifest *manifest_from_file(const char *kernels_folder, const char *name,
                                    const struct manifest_file *file)
{
    CLEANUP(freep) char *folder = xasprintf("%s/%s", kernels_folder, name);
    CLEANUP(freep) char *path = path_resolve(folder, MANIFEST_FILE);
    int r = file->status;

    if (r == 0)
        return manifest_parse(folder, name, file->bytes, file->size);

    struct manifest *manifest = manifest_new(folder, name);
    if (r == -EILSEQ)
        manifest->problem = xasprintf("\"%.40s\" cannot name a kernel; " MANIFEST_NAME_RULE, name);
    else if (r == -ENOENT)
        manifest->problem = xasprintf("there is no kernel \"%s\": it is not built in, and %s is "
                                      "missing; check its name and its folder",
                                      name, path);
    else
        manifest->problem = dropin_explain(path, MANIFEST_SIZE_MAX, r);
    return manifest;
}

struct manifest *manifest_hold(struct manifest *manifest)
{
    if (manifest)
        manifest->n_holders++;
    return manifest;
}

void manifest_free(struct manifest *manifest)
{
    if (!manifest || --manifest->n_holders > 0)
        return;
    for (size_t i = 0; i < manifest->n_parameters; i++) {
        free(manifest->parameters[i].name);
        free(manifest->parameters[i].initial);
        strv_free(manifest->parameters[i].values);
    }
    for (size_t i = 0; i < manifest->n_results; i++)
        free(manifest->results[i].name);
    for (size_t i = 0; i < manifest->n_tunables; i++) {
        free(manifest->tunables[i].name);
        strv_free(manifest->tunables[i].values);
    }
    free(manifest->parameters);
    free(manifest->results);
    free(manifest->tunables);
    strv_free(manifest->stages);
    free(manifest->name);
    free(manifest->folder);
    free(manifest->problem);
    free(manifest->rate_unit);
    free(manifest);
}
