/* MultiBeam's parameters, which are all paths, and its one argument. */
#include "kernels/api/multibeam_parameters.h"

#include <errno.h>

#include "lib/base/alloc.h"
#include "lib/base/log.h"
#include "lib/base/strv.h"
#include "lib/base/text.h"

static const char *const names[] = {"input", "output", "replay", NULL};

const char *const mb_fft_names[] = {"mixed", "fused", "cufft", NULL};

static bool is_among(const char *const *words, const char *word)
{
    while (*words && !text_equal(*words, word))
        words++;
    return *words;
}

static int check_parameter(const char *name, const char *value, char **error)
{
    if (is_among(names, name))
        return *value ? 0 : fail(error, -EINVAL, "%s is empty; give a path", name);
    return fail(error, -EINVAL, "multibeam has no parameter \"%s\"; use input, output or replay",
                name);
}

static int check_args(char *const *args, char **error)
{
    if (strv_length(args) == 0)
        return 0;
    if (args[1])
        return fail(error, -EINVAL, "multibeam takes one argument; leave out \"%s\"", args[1]);
    if (is_among(mb_fft_names, args[0]))
        return 0;
    return fail(error, -EINVAL,
                "multibeam has no argument \"%s\"; use mixed, fused or cufft, and give a unit as "
                "input=PATH",
                args[0]);
}

/* Allocates a path without the slashes and dots that change nothing. */
static char *plain_path(const char *path)
{
    CLEANUP(freep) char *copy = xstrdup(path);
    char *plain = xstrdup(path[0] == '/' ? "/" : "");
    char *rest = copy;

    for (char *name; (name = strtok_r(rest, "/", &rest));)
        if (!text_equal(name, "."))
            text_append(&plain, "%s/", name);
    return plain;
}

static int range(char *const *parameters, struct kernel_range *ret, char **error)
{
    if (!strv_get(parameters, "input") || !strv_get(parameters, "output"))
        return fail(error, -EINVAL,
                    "needs a folder of units and one for results; set \"input\" and \"output\"");

    CLEANUP(freep) char *input = plain_path(strv_get(parameters, "input"));
    CLEANUP(freep) char *output = plain_path(strv_get(parameters, "output"));
    if (text_equal(input, output))
        return fail(error, -EINVAL,
                    "would take its results for units; give \"output\" another folder");
    *ret = (struct kernel_range){.unit_size = 1};
    return 0;
}

const struct kernel_info multibeam_info = {
    .name = "multibeam",
    .rate_unit = "flop/s",
    .parameters = names,
    .output_suffix = ".sah",
    .check_parameter = check_parameter,
    .check_args = check_args,
    .range = range,
};
