/* Finding the kernel, and sorting the words after it into parameters and arguments. */
#include "kernels/runtime/invocation.h"

#include <ctype.h>
#include <errno.h>
#include <strings.h>

#include "base/alloc.h"
#include "base/log.h"
#include "base/strv.h"
#include "base/text.h"
#include "kernels/collatz/collatz.h"
#include "kernels/multibeam/multibeam.h"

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
    return fail(error, -EINVAL, "there is no kernel \"%s\"; use %s", name, known);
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

    CLEANUP(freep) char *name = xstrndup(word, (size_t)(equals - word));
    for (char *letter = name; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    if (text_equal(name, "args")) {
        add_args(&invocation->args, equals + 1);
        return 0;
    }
    if (strv_get(invocation->parameters, name))
        return fail(error, -EINVAL, "%s is given twice; keep one", name);
    strv_set(&invocation->parameters, name, equals + 1);
    return invocation->kernel->info->check_parameter(name, equals + 1, error);
}

int invocation_read_operands(struct worker_invocation *invocation, char *const *words, char **error)
{
    int r = find_kernel(words[0], &invocation->kernel, error);

    for (char *const *word = words + 1; r == 0 && *word; word++)
        r = add_word(invocation, *word, error);
    return r ?: invocation->kernel->info->check_args(invocation->args, error);
}

void invocation_clear(struct worker_invocation *invocation)
{
    strv_free(invocation->parameters);
    strv_free(invocation->args);
}
