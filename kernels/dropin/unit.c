/* Units and their parameters. Pure. */
#include "kernels/dropin/unit.h"

#include <errno.h>

#include "kernels/runtime/number.h"
#include "lib/base/log.h"
#include "lib/base/text.h"

json_t *dropin_unit_to_json(uint64_t start, uint64_t count)
{
    return json_pack("{s:o, s:o}", "start", number_to_json(start), "count", number_to_json(count));
}

int dropin_unit_from_json(const json_t *unit, uint64_t *ret_start, uint64_t *ret_count,
                          char **error)
{
    u128 start;
    u128 count;

    if (!number_get(unit, "start", UINT64_MAX, &start) ||
        !number_get(unit, "count", UINT64_MAX - start, &count) || count == 0)
        return fail(error, -EINVAL,
                    "a unit needs a start, and a count from 1, that end below 2^64");
    *ret_start = (uint64_t)start;
    *ret_count = (uint64_t)count;
    return 0;
}

json_t *dropin_default_parameters(const struct manifest *manifest)
{
    json_t *parameters = json_object();

    for (size_t i = 0; i < manifest->n_parameters; i++)
        json_object_set_new(parameters, manifest->parameters[i].name,
                            json_string(manifest->parameters[i].initial));
    return parameters;
}

int dropin_set_parameter(const struct manifest *manifest, json_t *parameters, const char *name,
                         const char *text, char **error)
{
    for (size_t i = 0; i < manifest->n_parameters; i++) {
        CLEANUP(freep) char *value = NULL;

        if (!text_equal(manifest->parameters[i].name, name))
            continue;

        int r = manifest_read_parameter(&manifest->parameters[i], text, &value, error);
        if (r == 0)
            json_object_set_new(parameters, name, json_string(value));
        return r;
    }
    return manifest_check_parameter(manifest, name, text, error);
}
