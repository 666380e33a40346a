/* An INI file as sections and entries with their lines, before any key has a meaning. */
#pragma once

#include "lib/base/problems.h"

#define DOCUMENT_LINE_MAX 8192

struct entry {
    unsigned line;
    char *key;  /* In lower case. */
    char *text; /* As written, with its quotes and its comment: see key_value(). */
};

struct section {
    unsigned line;
    char *type; /* The header's first word in lower case, such as "job". "" if it is unreadable. */
    char *name; /* The rest in lower case, or "". */
    struct entry *entries;
    size_t n_entries;
};

struct document {
    struct section *sections;
    size_t n_sections;
};

/* Never NULL: holds what could be read, and adds the rest to `problems`. */
struct document *document_read(const char *bytes, size_t size, struct problems *problems);

/* The first entry with that key, or NULL. */
const struct entry *section_find(const struct section *section, const char *key);

/* The first entry with that key in any section of that type, or NULL. */
const struct entry *document_find(const struct document *document, const char *type,
                                  const char *key);

/* The line of that key, or else of the header. */
unsigned section_line(const struct section *section, const char *key);

void document_free(struct document *document);
DEFINE_CLEANUP(struct document *, document_free)
