/* Finding the kernel, and sorting the words after it into parameters and arguments. */
#include "kernels/runtime/worker/invocation.h"

#include <errno.h>
#include <strings.h>

#include "kernels/api/dropin_files.h"
#include "kernels/collatz/collatz.h"
#include "kernels/multibeam/multibeam.h"
#include "lib/base/alloc.h"
#include "lib/base/log.h"
#include "lib/base/strv.h"
#include "lib/base/text.h"

static const struct kernel *const kernels[] = {&collatz_kernel, &multibeam_kernel};

static int find_kernel(const char *name, const struct kernel **ret, char **error)
{
    CLEANUP(freep) char *known = NULL;

    for (size_t i = 0; i < ARRAY_SIZE(kernels); i++) {
        if (strcasecmp(kernels[i]->info->name, name) == 0) {
            *ret = kernels[i];
            return 0;
        }
        text_append(&known, "%s%s", known ? " or " : "", kernels[i]->info->name);
    }
    return fail(error, -EINVAL,
                "there is no kernel \"%s\"; use %s, or name a folder of drop-ins with --kernels",
                name, known);
}

int invocation_open_dropin(const char *folder, const char *name, struct dropin **ret, char **error)
{
    CLEANUP(freep) char *lower = text_lower(name);
    const struct kernel *builtin;

    if (find_kernel(name, &builtin, NULL) < 0)
        return dropin_load(folder, lower, ret, error);
    *ret = dropin_extend(builtin, folder);
    return 0;
}

static int choose_kernel(struct worker_invocation *invocation, const char *name, char **error)
{
    const char *folder = getenv(KERNELS_VARIABLE);

    if (!folder || !*folder)
        return find_kernel(name, &invocation->kernel, error);

    int r = invocation_open_dropin(folder, name, &invocation->dropin, error);
    if (r == 0)
        invocation->kernel = &invocation->dropin->kernel;
    return r;
}

static void add_args(char ***args, const char *text)
{
    CLEANUP(freep) char *copy = xstrdup(text);
    char *rest = copy;

    for (char *word; (word = strtok_r(rest, " \t", &rest));)
        strv_add(args, word);
}

static int add_word(struct worker_invocation *invocation, const char *word, char **error)
{
    const char *equals = strchr(word, '=');

    if (!equals) {
        strv_add(&invocation->args, word);
        return 0;
    }

    CLEANUP(freep) char *written = xstrndup(word, (size_t)(equals - word));
    CLEANUP(freep) char *name = text_lower(written);
    if (text_equal(name, "args")) {
        add_args(&invocation->args, equals + 1);
        return 0;
    }
    if (strv_get(invocation->parameters, name))
        return fail(error, -EINVAL, "%s is given twice; keep one", name);
    strv_set(&invocation->parameters, name, equals + 1);
    return catalog_check_parameter(invocation->kernel->info, name, equals + 1, error);
}

int invocation_read_operands(struct worker_invocation *invocation, char *const *words, char **error)
{
    int r = choose_kernel(invocation, words[0], error);

    if (r != 0)
        return r;

    const struct kernel_info *info = invocation->kernel->info;
    for (char *const *word = words + 1; r == 0 && *word; word++)
        r = add_word(invocation, *word, error);
    if (r == 0 && invocation->dropin)
        r = dropin_complete_parameters(invocation->dropin, &invocation->parameters, error);
    return r ?: info->check_args(invocation->args, error);
}

void invocation_clear(struct worker_invocation *invocation)
{
    dropin_free(invocation->dropin);
    strv_free(invocation->parameters);
    diversion_free(invocation->output);
    strv_free(invocation->args);
    json_decref(invocation->tuning);
}
