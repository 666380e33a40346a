/* Checking the values of a drop-in's parameters. Pure. */
#include <errno.h>
#include <math.h>

#include "kernels/api/manifest.h"
#include "lib/base/alloc.h"
#include "lib/base/log.h"
#include "lib/base/strv.h"
#include "lib/base/text.h"

const char *const manifest_range_names[] = {"start", "count", "unit_size", NULL};

int manifest_read_integer(const char *name, const char *text, uint64_t *ret, char **error)
{
    u128 number;

    if (u128_parse(text, &number) < 0 || number > UINT64_MAX)
        return fail(error, -EINVAL, "%s is \"%.40s\"; give a whole number from 0 to 2^64-1", name,
                    text);
    *ret = (uint64_t)number;
    return 0;
}

int manifest_read_number(enum parameter_type type, const char *name, const char *text,
                         long double *ret, char **error)
{
    uint64_t integer = 0;
    char *end;
    double real = strtod(text, &end);

    if (type == PARAMETER_INTEGER && manifest_read_integer(name, text, &integer, error) < 0)
        return -EINVAL;
    if (type == PARAMETER_REAL && (end == text || *end || !isfinite(real)))
        return fail(error, -EINVAL, "%s is \"%.40s\"; give a number such as 0.25 or 1e-3", name,
                    text);
    *ret = type == PARAMETER_INTEGER ? (long double)integer : real;
    return 0;
}

/* With as few digits as read back the same. */
static char *format_number(enum parameter_type type, long double number)
{
    if (type == PARAMETER_INTEGER)
        return xasprintf("%.0Lf", number);

    CLEANUP(freep) char *brief = xasprintf("%.15g", (double)number);
    return strtod(brief, NULL) == number ? TAKE(brief) : xasprintf("%.17g", (double)number);
}

static int read_choice(const struct manifest_parameter *parameter, const char *text, char **ret,
                       char **error)
{
    CLEANUP(freep) char *listed = NULL;

    STRV_FOREACH(value, parameter->values) {
        if (strcasecmp(*value, text) == 0) {
            *ret = xstrdup(*value);
            return 0;
        }
        text_append(&listed, "%s%s", !listed ? "" : value[1] ? ", " : " or ", *value);
    }
    return fail(error, -EINVAL, "%s is \"%.40s\"; give %s", parameter->name, text, listed);
}

int manifest_read_parameter(const struct manifest_parameter *parameter, const char *text,
                            char **ret, char **error)
{
    long double number;

    if (parameter->type == PARAMETER_CHOICE)
        return read_choice(parameter, text, ret, error);
    if (manifest_read_number(parameter->type, parameter->name, text, &number, error) < 0)
        return -EINVAL;
    if (number < parameter->min || number > parameter->max) {
        bool is_low = number < parameter->min;
        CLEANUP(freep)
        char *bound = format_number(parameter->type, is_low ? parameter->min : parameter->max);

        return fail(error, -EINVAL, "%s is %.40s, which is out of range; give at %s %s",
                    parameter->name, text, is_low ? "least" : "most", bound);
    }
    *ret = format_number(parameter->type, number);
    return 0;
}

int manifest_check_parameter(const struct manifest *manifest, const char *name, const char *value,
                             char **error)
{
    CLEANUP(freep) char *listed = xstrdup("");
    CLEANUP(freep) char *checked = NULL;
    uint64_t integer;

    for (const char *const *known = manifest_range_names; *known; known++)
        if (text_equal(*known, name))
            return manifest_read_integer(name, value, &integer, error);
    for (size_t i = 0; i < manifest->n_parameters; i++) {
        if (text_equal(manifest->parameters[i].name, name))
            return manifest_read_parameter(&manifest->parameters[i], value, &checked, error);
        text_append(&listed, "%s, ", manifest->parameters[i].name);
    }
    return fail(error, -EINVAL, "%s has no parameter \"%.40s\"; use %sstart, count or unit_size",
                manifest->name, name, listed);
}

int manifest_check_args(char *const *args, char **error)
{
    if (strv_length(args) == 0)
        return 0;
    return fail(error, -EINVAL, "a drop-in takes no argument such as \"%.40s\"; give parameters",
                args[0]);
}

/* Leaves `*number` as it is if the parameter is not given. */
static int read_size(char *const *parameters, const char *name, uint64_t *number, char **error)
{
    const char *text = strv_get(parameters, name);

    if (text && manifest_read_integer(name, text, number, error) < 0)
        return -EINVAL;
    return text && *number == 0 ? fail(error, -EINVAL, "%s is 0; give at least 1", name) : 0;
}

int manifest_range(const struct manifest *manifest, char *const *parameters,
                   struct kernel_range *ret, char **error)
{
    const char *start_text = strv_get(parameters, "start");
    uint64_t start = manifest->start;
    uint64_t count = 0;
    uint64_t unit_size = 0;

    if ((start_text && manifest_read_integer("start", start_text, &start, error) < 0) ||
        read_size(parameters, "count", &count, error) < 0 ||
        read_size(parameters, "unit_size", &unit_size, error) < 0)
        return -EINVAL;
    if (start < manifest->start || start >= manifest->end || count > manifest->end - start)
        return fail(error, -EINVAL, "%s covers only %s to %s; change start or count",
                    manifest->name, u128_text(manifest->start).text,
                    u128_text(manifest->end - 1).text);
    *ret = (struct kernel_range){start, count ? start + count : manifest->end, unit_size};
    return 0;
}
