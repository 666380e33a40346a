/*
 * The supervisor's door for the web process, which faces the network and so is not trusted. Through
 * it, that process can do no more than a browser could: it never learns the password or its hash,
 * and gets no secret of the profile. Without the password it gets no output of a program.
 */
#pragma once

#include "lib/base/json.h"

struct web_access;
struct supervisor;

struct web_access *web_access_new(struct supervisor *supervisor);

/* A control_handler, whose `userdata` is the web access. */
json_t *web_access_answer(const json_t *request, void *userdata);

/* The masked lines of the file and of the last good profile. Borrowed until the next reload. */
struct web_access_listings {
    json_t *file;
    json_t *good;
};
struct web_access_listings web_access_listings(struct web_access *web_access);

/* A new failure, with a `code` that the web process makes an HTTP status of. */
json_t *web_access_refusal(const char *code, const char *message);

void web_access_free(struct web_access *web_access);
