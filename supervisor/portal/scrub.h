/* Putting a mask, which is as long whatever it covers, in the place of secrets. Pure. */
#pragma once

#include "base/json.h"

#define SCRUB_MASK "••••••"

/* Allocates `text` with one mask for each run of bytes that `hidden` marks. */
char *scrub_hidden(const char *text, const bool *hidden);

/* See secrets_scrub(). */
json_t *scrub_document(char *const *secrets, json_t *document);
