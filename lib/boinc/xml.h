/* BOINC's XML as a tree, read leniently: any text gives one. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "lib/base/macros.h"

/* Of one file, or one answer of the client. */
#define XML_SIZE_MAX ((size_t)64 * 1024 * 1024)

struct xml {
    char *name; /* In lower case. */
    char *text; /* Its own, without the white space around it. */
    unsigned line;
    struct xml *parent;
    struct xml *first_child;
    struct xml *next_sibling;
};

/* What had to be mended. Lines count from 1, and are 0 where nothing was wrong. */
struct xml_flaws {
    const char *unreadable; /* Why BOINC itself would refuse the encoding, or NULL. */
    unsigned capitals_line;
    unsigned unbalanced_line;
};

/* The result stands above the document's top elements. `flaws` may be NULL. -EILSEQ: not text. */
int xml_parse(const char *bytes, size_t size, struct xml **ret, struct xml_flaws *flaws);

/* As xml_parse(), or fails as file_read() does. */
int xml_read(const char *path, struct xml **ret, struct xml_flaws *flaws);

/* The next element of that name after `previous`, at any depth below `top`. NULL names any. */
const struct xml *xml_next(const struct xml *top, const struct xml *previous, const char *name);

#define XML_FOREACH(item, top, name)                                           \
    for (const struct xml *item = xml_next(top, top, name); item; /* NOLINT */ \
         item = xml_next(top, item, name))                        /* NOLINT */

/* The first child of that name, else the first deeper one, else NULL. `top` may be NULL. */
const struct xml *xml_find(const struct xml *top, const char *name);

/* Its text, or "" if it is absent. */
const char *xml_text(const struct xml *top, const char *name);

/* Its number, or 0 if it is absent or not finite. */
double xml_number(const struct xml *top, const char *name);

/* The same without its fraction, or 0 if that is no int. */
int xml_integer(const struct xml *top, const char *name);

/* Whether it is there, and either empty or other than 0. */
bool xml_flag(const struct xml *top, const char *name);

/* Appends `<name>value</name>` and a line break to an allocated string, with the value escaped. */
void xml_append(char **text, const char *name, const char *value);

void xml_free(struct xml *xml);
DEFINE_CLEANUP(struct xml *, xml_free)
