/* The {words} that a profile may use in commands, paths and the environment. */
#include "supervisor/profile/placeholder.h"

#include <ctype.h>
#include <stddef.h>

#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "lib/ini/spelling.h"

static const struct placeholder {
    const char *name;
    size_t offset;
} placeholders[] = {
    {"gpu", offsetof(struct placeholders, gpu)},
    {"pci", offsetof(struct placeholders, pci)},
    {"slot", offsetof(struct placeholders, slot)},
    {"threads", offsetof(struct placeholders, threads)},
    {"directory", offsetof(struct placeholders, directory)},
    {"cpus", offsetof(struct placeholders, cpus)},
};

char *placeholder_cpus(const struct cpuset *cpus)
{
    char *text = xstrdup("");

    CPUSET_FOREACH(cpu, cpus)
        text_append(&text, "%s%d", *text ? "," : "", cpu);
    return text;
}

/* The word in the next braces at or after `from`, or NULL. A shell's ${word} is passed over. */
static const char *next_word(const char *text, const char *from, size_t *ret_length)
{
    for (const char *open = strchr(from, '{'); open; open = strchr(open + 1, '{')) {
        const char *end = open + 1;

        while (isalpha((unsigned char)*end) || *end == '_')
            end++;
        if (*end == '}' && end > open + 1 && (open == text || open[-1] != '$')) {
            *ret_length = (size_t)(end - open - 1);
            return open + 1;
        }
    }
    return NULL;
}

static const struct placeholder *find(const char *word, size_t length)
{
    for (size_t i = 0; i < ARRAY_SIZE(placeholders); i++)
        if (text_after(word, placeholders[i].name) == word + length)
            return &placeholders[i];
    return NULL;
}

char *placeholders_fill(const char *text, const struct placeholders *values)
{
    const char *copied = text;
    char *result = NULL;
    size_t length;

    for (const char *word = text; (word = next_word(text, word, &length));) {
        const struct placeholder *placeholder = find(word, length);

        if (!placeholder)
            continue;

        const char *value = *(const char *const *)((const char *)values + placeholder->offset);
        text_append(&result, "%.*s%s", (int)(word - 1 - copied), copied, value ?: "");
        copied = word + length + 1;
    }
    text_append(&result, "%s", copied);
    return result;
}

bool placeholder_is_used(const char *text, const char *name)
{
    size_t length;

    for (const char *word = text; (word = next_word(text, word, &length));)
        if (text_after(word, name) == word + length)
            return true;
    return false;
}

char *placeholder_find_misspelt(const char *text, const char **ret_meant)
{
    size_t length;

    for (const char *word = text; (word = next_word(text, word, &length));) {
        CLEANUP(freep) char *copy = xstrndup(word, length);
        struct spelling spelling = {.word = copy};

        for (size_t i = 0; i < ARRAY_SIZE(placeholders); i++)
            spelling_offer(&spelling, placeholders[i].name);
        if (!find(word, length) && spelling_is_close(&spelling)) {
            *ret_meant = spelling.nearest;
            return TAKE(copy);
        }
    }
    return NULL;
}
