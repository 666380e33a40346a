/* Builds the tree with expat, from a mended document. */
#include "lib/boinc/xml.h"

#include <ctype.h>
#include <errno.h>
#include <expat.h>
#include <limits.h>
#include <math.h>

#include "lib/base/alloc.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/boinc/mend.h"

/* Later versions deprecate the name that earlier ones have. */
#if XML_MAJOR_VERSION == 2 && XML_MINOR_VERSION < 9
#define XML_GetCurrentLineNumber64 XML_GetCurrentLineNumber
#endif

struct builder {
    XML_Parser parser;
    struct xml *root;
    struct xml *current;
    struct xml **link; /* Where the next element goes. */
    size_t text_length;
};

static void on_start(void *userdata, const char *name, const char **attributes)
{
    struct builder *builder = userdata;
    struct xml *element = NEW(struct xml);

    element->name = xstrdup(name);
    element->text = xstrdup("");
    element->line = (unsigned)XML_GetCurrentLineNumber64(builder->parser);
    element->parent = builder->current;
    *builder->link = element;
    builder->link = &element->first_child;
    builder->current = element;
    builder->text_length = 0;
}

/* Only the text before an element's first child is kept: BOINC has no mixed content. */
static void on_text(void *userdata, const char *text, int length)
{
    struct builder *builder = userdata;
    struct xml *element = builder->current;

    if (element->first_child)
        return;
    element->text = xreallocarray(element->text, builder->text_length + (size_t)length + 1, 1);
    memcpy(element->text + builder->text_length, text, (size_t)length);
    builder->text_length += (size_t)length;
    element->text[builder->text_length] = '\0';
}

static void trim(char *text)
{
    size_t start = strspn(text, " \t\r\n");
    size_t end = strlen(text);

    while (end > start && isspace((unsigned char)text[end - 1]))
        end--;
    memmove(text, text + start, end - start);
    text[end - start] = '\0';
}

static void on_end(void *userdata, const char *name)
{
    struct builder *builder = userdata;

    trim(builder->current->text);
    builder->link = &builder->current->next_sibling;
    builder->current = builder->current->parent;
}

int xml_parse(const char *bytes, size_t size, struct xml **ret, struct xml_flaws *flaws)
{
    CLEANUP(freep) char *mended = NULL;
    struct xml_flaws unwanted = {0};

    int r = xml_mend(bytes, size, &mended, flaws ?: &unwanted);
    if (r < 0)
        return r;

    struct builder builder = {.parser = XML_ParserCreate("UTF-8"), .link = &builder.root};
    if (!builder.parser)
        abort();
    XML_SetUserData(builder.parser, &builder);
    XML_SetElementHandler(builder.parser, on_start, on_end);
    XML_SetCharacterDataHandler(builder.parser, on_text);

    enum XML_Status status = XML_Parse(builder.parser, mended, (int)strlen(mended), true);
    XML_ParserFree(builder.parser);
    if (status != XML_STATUS_OK) {
        xml_free(builder.root);
        return -EILSEQ;
    }
    *ret = builder.root;
    return 0;
}

int xml_read(const char *path, struct xml **ret, struct xml_flaws *flaws)
{
    CLEANUP(freep) char *bytes = NULL;
    size_t size;

    int r = file_read(path, XML_SIZE_MAX, &bytes, &size);
    return r < 0 ? r : xml_parse(bytes, size, ret, flaws);
}

static const struct xml *following(const struct xml *top, const struct xml *element)
{
    if (element->first_child)
        return element->first_child;
    while (element != top && !element->next_sibling)
        element = element->parent;
    return element == top ? NULL : element->next_sibling;
}

const struct xml *xml_next(const struct xml *top, const struct xml *previous, const char *name)
{
    const struct xml *element = top ? following(top, previous) : NULL;

    while (element && name && !text_equal(element->name, name))
        element = following(top, element);
    return element;
}

const struct xml *xml_find(const struct xml *top, const char *name)
{
    for (const struct xml *child = top ? top->first_child : NULL; child;
         child = child->next_sibling)
        if (text_equal(child->name, name))
            return child;
    return xml_next(top, top, name);
}

const char *xml_text(const struct xml *top, const char *name)
{
    const struct xml *element = xml_find(top, name);

    return element ? element->text : "";
}

double xml_number(const struct xml *top, const char *name)
{
    double value = strtod(xml_text(top, name), NULL);

    return isfinite(value) ? value : 0;
}

int xml_integer(const struct xml *top, const char *name)
{
    double value = xml_number(top, name);

    return fabs(value) <= INT_MAX ? (int)value : 0;
}

bool xml_flag(const struct xml *top, const char *name)
{
    const struct xml *element = xml_find(top, name);

    return element && !text_equal(element->text, "0");
}

void xml_append(char **text, const char *name, const char *value)
{
    text_append(text, "<%s>", name);
    for (; *value; value++) {
        if (*value == '<' || *value == '&')
            text_append(text, "%s", *value == '<' ? "&lt;" : "&amp;");
        else
            text_append(text, "%c", *value);
    }
    text_append(text, "</%s>\n", name);
}

void xml_free(struct xml *xml)
{
    while (xml) {
        struct xml *next = xml->next_sibling;

        xml_free(xml->first_child);
        free(xml->name);
        free(xml->text);
        free(xml);
        xml = next;
    }
}
