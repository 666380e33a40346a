/* Checking known answers, and bringing them into the worker's form. */
#include "kernels/dropin/answers.h"

#include <errno.h>

#include "kernels/dropin/unit.h"
#include "lib/base/alloc.h"
#include "lib/base/log.h"
#include "lib/base/text.h"

static char *text_of(const json_t *value)
{
    return json_is_string(value) ? xstrdup(json_string_value(value)) : json_line(value);
}

static int check_members(json_t *answer, char **error)
{
    json_error_t fault;
    const char *text;
    json_t *object;
    int flag;

    if (json_unpack_ex(answer, &fault, JSON_STRICT, "{s:s, s?s, s:o, s:o, s?o, s?b, s?b}", "name",
                       &text, "source", &text, "unit", &object, "result", &object, "tolerance",
                       &object, "quick", &flag, "gpu_only", &flag) < 0)
        return fail(error, -EINVAL,
                    "%s; give name, unit and result, and perhaps source, tolerance, quick and "
                    "gpu_only",
                    fault.text);
    if (json_object_size(json_object_get(answer, "result")) == 0)
        return fail(error, -EINVAL, "its result is empty; give at least one member");
    return 0;
}

static int check_tolerance(const json_t *answer, char **error)
{
    json_t *tolerance = json_object_get(answer, "tolerance");
    const char *name;
    json_t *value;

    if (tolerance && !json_is_object(tolerance))
        return fail(error, -EINVAL, "its tolerance is no object; write it like {\"x\": 1e-6}");
    json_object_foreach(tolerance, name, value)
        if (!(json_get_reading(tolerance, name) >= 0) ||
            !json_is_number(json_object_get(json_object_get(answer, "result"), name)))
            return fail(error, -EINVAL,
                        "the tolerance of %s must be a number from 0, for a number in its result",
                        name);
    return 0;
}

/* The file has the parameters beside start and count. */
static int convert_unit(const struct manifest *manifest, json_t *answer, char **error)
{
    CLEANUP(json_decrefp) json_t *parameters = dropin_default_parameters(manifest);
    json_t *written = json_object_get(answer, "unit");
    const char *name;
    json_t *value;
    uint64_t start;
    uint64_t count;

    int r = dropin_unit_from_json(written, &start, &count, error);
    if (r < 0)
        return r;
    json_object_foreach(written, name, value) {
        CLEANUP(freep) char *text = text_of(value);

        r = dropin_set_parameter(manifest, parameters, name, text, error);
        if (r < 0)
            return r;
    }

    json_t *unit = dropin_unit_to_json(start, count);
    json_object_set(unit, "parameters", parameters);
    json_object_set_new(answer, "unit", unit);
    return 0;
}

/* Without host code every result is an integer, and is given as a string. */
static int convert_integers(json_t *answer, char **error)
{
    json_t *result = json_object_get(answer, "result");
    const char *name;
    json_t *value;

    json_object_foreach(result, name, value) {
        CLEANUP(freep) char *text = text_of(value);
        u128 integer;

        if (u128_parse(text, &integer) < 0)
            return fail(error, -EINVAL, "%s must be a whole number from 0, not \"%.40s\"", name,
                        text);
        json_object_set_new(result, name, json_string(u128_text(integer).text));
    }
    if (json_object_get(answer, "tolerance"))
        return fail(error, -EINVAL, "results without host code are exact; remove its tolerance");
    return 0;
}

static int convert(const struct manifest *manifest, json_t *answer, char **error)
{
    int r = check_members(answer, error) ?: convert_unit(manifest, answer, error);
    if (r < 0)
        return r;
    return manifest->has_host ? check_tolerance(answer, error) : convert_integers(answer, error);
}

int answers_read(const struct manifest *manifest, const struct contents *contents, json_t **ret,
                 char **error)
{
    const struct content *file;
    bool suits_all = false;
    json_error_t fault;
    json_t *answer;
    size_t i;

    int r = contents_find(contents, ANSWERS_FILE, &file, error);
    if (r < 0)
        return r;

    CLEANUP(json_decrefp)
    json_t *answers = json_loadb(file->code.bytes, file->code.size, JSON_REJECT_DUPLICATES, &fault);
    if (!answers)
        return fail(error, -EINVAL, "%s/" ANSWERS_FILE ":%d: %s", contents->folder, fault.line,
                    fault.text);
    json_array_foreach(answers, i, answer) {
        CLEANUP(freep) char *problem = NULL;

        if (convert(manifest, answer, &problem) < 0)
            return fail(error, -EINVAL, "%s/" ANSWERS_FILE ": answer %zu: %s", contents->folder,
                        i + 1, problem);
        suits_all |= !json_get_flag(answer, "gpu_only");
    }
    if (!suits_all)
        return fail(error, -EINVAL,
                    "%s/" ANSWERS_FILE " has no answer for every device; give an array with at "
                    "least one that is not gpu_only",
                    contents->folder);
    *ret = TAKE(answers);
    return 0;
}
