/* A kernel's tuned settings, for people. */
#include "kernels/api/settings_text.h"

#include "lib/base/alloc.h"
#include "lib/base/text.h"

char *settings_text(json_t *settings)
{
    char *text = NULL;
    const char *name;
    json_t *value;

    json_object_foreach(settings, name, value)
        text_append(&text, "%s%s=%s", text ? " " : "", name, json_string_value(value));
    return text ?: xstrdup("defaults");
}
