/*
 * Keeping a profile's secrets off the page. It works on lines and not on a parsed profile, because
 * a secret is as secret in a comment, under a misspelt key, or in a file that is full of mistakes.
 */
#pragma once

#include "base/json.h"

struct secrets;

struct secrets *secrets_new(void);

#define SECRETS_LINES_MAX 20000

/*
 * A new array of a profile's first SECRETS_LINES_MAX lines, masked. Remembers the secrets that
 * programs will be given.
 */
json_t *secrets_mask_profile(struct secrets *secrets, const char *bytes, size_t size);

/*
 * Masks the remembered secrets in a document's free text: messages, reasons and log lines. Takes
 * the caller's reference and returns one, perhaps to a copy.
 */
json_t *secrets_scrub(const struct secrets *secrets, json_t *document);

void secrets_free(struct secrets *secrets);
DEFINE_CLEANUP(struct secrets *, secrets_free)
