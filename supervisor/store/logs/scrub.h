/* Making an answer fit for whoever asked. Pure. */
#pragma once

#include "lib/base/json.h"
#include "supervisor/store/logs/secrets.h"

enum audience {
    AUDIENCE_OWNER,   /* On the control socket, or with the page's password. */
    AUDIENCE_VISITOR, /* Gets nothing that a program has printed. */
};

/* Allocates a message with its secrets masked, and for a visitor without what it quotes. */
char *scrub_message(const struct secrets *secrets, const char *message, enum audience audience);

/*
 * A new reference to the document with its messages scrubbed. Names, states and results stay exact,
 * and the document itself does not change.
 */
json_t *scrub_document(const struct secrets *secrets, json_t *document, enum audience audience);

/* Allocates the message of a stored event without the quotation that release 0.1 put in some. */
char *scrub_old_event(const char *message);
