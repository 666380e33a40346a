/* A text file without what an editor or a web page left in it. */
#include "lib/ini/plain_text.h"

#include "lib/base/encoding.h"
#include "lib/base/text.h"

static const struct {
    const char *from;
    const char *to;
} plain_forms[] = {
    {"\r\r\n", "\n"}, {"\r\n", "\n"},  {"\r", "\n"},    {"\xc2\xa0", " "}, {"\u2007", " "},
    {"\u2009", " "},  {"\u202f", " "}, {"\u3000", " "}, {"\u200b", ""},    {"\u200e", ""},
    {"\u2060", ""},   {"\ufeff", ""},  {"\x1a", ""},
};

static void make_plain(char *text)
{
    char *end = text;

    while (*text) {
        size_t i = *text >= ' ' && *text <= '~' ? ARRAY_SIZE(plain_forms) : 0;

        while (i < ARRAY_SIZE(plain_forms) && !text_after(text, plain_forms[i].from))
            i++;
        if (i == ARRAY_SIZE(plain_forms)) {
            *end++ = *text++;
            continue;
        }
        text += strlen(plain_forms[i].from);
        end = mempcpy(end, plain_forms[i].to, strlen(plain_forms[i].to));
    }
    *end = '\0';
}

int plain_text_decode(const char *bytes, size_t size, char **ret, char **error)
{
    int r = encoding_decode(bytes, size, ret, error);

    if (r == 0)
        make_plain(*ret);
    return r;
}
