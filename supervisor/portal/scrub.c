/* Masking secrets. */
#include "portal/scrub.h"

#include "base/alloc.h"
#include "base/strv.h"
#include "base/text.h"

/* Messages cut long values short, so this much of a secret's start counts as the secret. */
#define TELLING_LENGTH 12

/* The members that can quote a profile or a task. Names, states and results stay exact. */
static const char *const free_text[] = {"error",   "hint",   "last_failure",  "lines", "message",
                                        "notices", "reason", "running_lines", "task",  "value"};

char *scrub_hidden(const char *text, const bool *hidden)
{
    char *masked;
    size_t size;
    FILE *stream = xopen_memstream(&masked, &size);

    for (size_t i = 0; text[i]; i++) {
        if (!hidden[i])
            fputc(text[i], stream);
        else if (i == 0 || !hidden[i - 1])
            fputs(SCRUB_MASK, stream);
    }
    fclose(stream);
    return masked;
}

static void hide_secret(const char *text, const char *secret, bool *hidden)
{
    const char *end = text + strlen(text);
    size_t telling = strnlen(secret, TELLING_LENGTH);

    for (const char *at = text; (at = memmem(at, (size_t)(end - at), secret, telling)); at++)
        for (size_t i = 0; secret[i] && at[i] == secret[i]; i++)
            hidden[at - text + i] = true;
}

static void scrub_string(char *const *secrets, json_t *string)
{
    const char *text = json_string_value(string);
    size_t length = strlen(text);
    CLEANUP(freep) bool *hidden = xcalloc(length, sizeof(bool));

    STRV_FOREACH(secret, secrets)
        hide_secret(text, *secret, hidden);
    if (!memchr(hidden, true, length))
        return;

    CLEANUP(freep) char *masked = scrub_hidden(text, hidden);
    CLEANUP(freep) char *printable = text_printable(masked, strlen(masked));
    json_string_set(string, printable);
}

static bool is_free_text(const char *name)
{
    for (size_t i = 0; i < ARRAY_SIZE(free_text); i++)
        if (text_equal(free_text[i], name))
            return true;
    return false;
}

static void scrub_value(char *const *secrets, json_t *value, bool is_free)
{
    const char *name;
    json_t *member;

    if (is_free && json_is_string(value))
        scrub_string(secrets, value);
    for (size_t i = 0; i < json_array_size(value); i++)
        scrub_value(secrets, json_array_get(value, i), is_free);
    json_object_foreach(value, name, member)
        scrub_value(secrets, member, is_free_text(name));
}

json_t *scrub_document(char *const *secrets, json_t *document)
{
    if (!secrets)
        return document;

    /* Parts of it may be shared with the supervisor's own state. */
    json_t *copy = json_deep_copy(document);
    json_decref(document);
    scrub_value(secrets, copy, false);
    return copy;
}
