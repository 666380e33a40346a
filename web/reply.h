/* An HTTP response, which many requests may share. Each carries the page's protective headers. */
#pragma once

#include <microhttpd.h>

#include "lib/base/json.h"

#define TYPE_TEXT "text/plain; charset=utf-8"

struct reply {
    unsigned status;
    struct MHD_Response *response;
    unsigned holders;
};

/* Owns `response`. */
struct reply *reply_new(unsigned status, const char *type, struct MHD_Response *response);

/* Owns `text`. */
struct reply *reply_text(unsigned status, const char *type, char *text);

struct reply *reply_json(unsigned status, const json_t *document);

/* {"ok": false, "error": ...} */
struct reply *reply_error(unsigned status, const char *format, ...) PRINTF(2, 3);

/* A refusal by the supervisor, under the HTTP status that its code stands for. */
struct reply *reply_refusal(const json_t *answer);

/* Adds a header, in place of any other of that name. */
void reply_set_header(struct reply *reply, const char *name, const char *value);

struct reply *reply_ref(struct reply *reply);
void reply_unref(struct reply *reply);
