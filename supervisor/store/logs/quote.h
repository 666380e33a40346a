/*
 * A program's own words inside a message of ours. They may hold a secret from its own files, which
 * we cannot know, so the clause that quotes them is marked, and only the owner gets it. Pure.
 */
#pragma once

#include "supervisor/store/logs/secrets.h"

/* Allocates the marked clause `LEAD_IN "LINE"`, with the line masked. */
char *quote_new(const struct secrets *secrets, const char *lead_in, const char *line, size_t size);

/* Each allocates a message that has no marks: with its clauses, and without them. */
char *quotes_show(const char *message);
char *quotes_drop(const char *message);
