/* Strings: building them, and making other people's bytes safe to show. */
#include "lib/base/text.h"

#include <ctype.h>

#include "lib/base/alloc.h"

#define REPLACEMENT "\xef\xbf\xbd"

void text_append(char **text, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    CLEANUP(freep) char *tail = xvasprintf(format, arguments);
    va_end(arguments);

    size_t length = *text ? strlen(*text) : 0;
    size_t added = strlen(tail) + 1;
    *text = xreallocarray(*text, length + added, 1);
    memcpy(*text + length, tail, added);
}

void text_replace(char **text, const char *value)
{
    char *copy = value ? xstrdup(value) : NULL;

    free(*text);
    *text = copy;
}

size_t text_utf8_length(const char *bytes, size_t size)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};

    if (size == 0)
        return 0;

    unsigned char lead = (unsigned char)bytes[0];
    if (lead < 0x80)
        return 1;

    size_t length = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
    if (lead < 0xc2 || lead > 0xf4 || length > size)
        return 0;

    uint32_t code = lead & (0xffU >> (length + 1));
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3f);
    }
    if (code < smallest[length] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
        return 0;
    return length;
}

/* The length of the "ESC [ ... letter" sequence that starts `bytes`, or 0. */
static size_t escape_length(const char *bytes, size_t size)
{
    size_t i = 2;

    if (size < 3 || bytes[0] != '\033' || bytes[1] != '[')
        return 0;
    while (i < size && bytes[i] >= ' ' && bytes[i] < '@')
        i++;
    return i < size && bytes[i] >= '@' && bytes[i] <= '~' ? i + 1 : 0;
}

static bool is_control(const char *character, size_t length)
{
    unsigned char lead = (unsigned char)character[0];

    if (length == 1)
        return lead < ' ' || lead == 0x7f;
    return lead == 0xc2 && (unsigned char)character[1] < 0xa0;
}

char *text_printable(const char *bytes, size_t size)
{
    char *result = xcalloc(size + 1, strlen(REPLACEMENT));
    char *end = result;

    for (size_t at = 0; at < size;) {
        size_t escape = escape_length(bytes + at, size - at);
        size_t length = text_utf8_length(bytes + at, size - at);

        if (escape > 0)
            length = escape;
        else if (length == 0)
            end = stpcpy(end, REPLACEMENT);
        else if (is_control(bytes + at, length))
            *end++ = ' ';
        else
            end = mempcpy(end, bytes + at, length);
        at += MAX(length, 1);
    }
    return xreallocarray(result, (size_t)(end - result) + 1, 1);
}

uint64_t bytes_hash(const void *bytes, size_t size)
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325);

    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const unsigned char *)bytes)[i]) * UINT64_C(0x100000001b3);
    return hash;
}

uint64_t text_hash(const char *text)
{
    return bytes_hash(text, strlen(text));
}

char *text_lower(const char *text)
{
    char *copy = xstrdup(text);

    for (char *letter = copy; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    return copy;
}
