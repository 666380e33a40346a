/* From the words of `--gpus` to choices of device. */
#include "kernels/runtime/worker/gpu_list.h"

#include <errno.h>

#include "lib/base/alloc.h"
#include "lib/base/log.h"
#include "lib/base/text.h"

static bool read_device(const char *word, struct device_choice *ret)
{
    const char *digits = text_after(word, "cpu:");

    *ret = (struct device_choice){.rule = digits ? CHOOSE_CPU : CHOOSE_CARD};
    if (!digits)
        return pci_parse(word, &ret->pci, NULL) == 0;

    size_t length = strspn(digits, "0123456789");
    ret->cpu_number = (unsigned)strtoul(digits, NULL, 10);
    return length > 0 && length <= 4 && !digits[length];
}

static bool is_among(const struct device_choice *choices, size_t count, struct device_choice choice)
{
    for (size_t i = 0; i < count; i++)
        if (pci_equal(choices[i].pci, choice.pci) && choices[i].cpu_number == choice.cpu_number)
            return true;
    return false;
}

int gpu_list_resolve(const char *list, struct device_choice **ret, size_t *ret_count, char **error)
{
    CLEANUP(freep) struct device_choice *choices = NULL;
    CLEANUP(freep) char *copy = xstrdup(list);
    struct device_choice choice;
    char *rest = copy;
    char *word;
    size_t count = 0;

    while ((word = strtok_r(rest, ", ", &rest)) && read_device(word, &choice) &&
           (count == 0 || choice.rule == choices->rule))
        if (!is_among(choices, count, choice))
            *ARRAY_APPEND(choices, count) = choice;
    if (word || count == 0)
        return fail(error, -EINVAL,
                    "--gpus \"%s\": name either cards, or CPU-type devices like cpu:0,cpu:1", list);
    *ret = TAKE(choices);
    *ret_count = count;
    return 0;
}
