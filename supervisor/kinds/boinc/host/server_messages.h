/* What the client's messages tell of each project's server, and nothing else does. Pure. */
#pragma once

#include <stdint.h>

#include "lib/base/json.h"
#include "lib/boinc/xml.h"

/* As of the last request. Texts are NULL where there is none, and belong to the notes. */
struct server_messages {
    bool has_answered;
    bool is_refused; /* The account key. */
    const char *failure;
    const char *advice;       /* The server's own words. */
    const char *excuse;       /* Why the client asked for no work. */
    uint64_t not_before_usec; /* The end of the delay that the server asked for. */
};

/* `notes` is an object. Adds what an answer to get_messages says. */
void server_messages_read(json_t *notes, const struct xml *messages, uint64_t now_usec);

/* For a <project> of the client's state. */
struct server_messages server_messages_of(const json_t *notes, const struct xml *project);
