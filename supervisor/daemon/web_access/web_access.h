/*
 * The supervisor's door for the web process, which faces the network and so is not trusted. Through
 * it, that process can do no more than a browser could: it never learns the password or its hash,
 * and gets no secret of the profile. Without the password it gets no output of a program.
 */
#pragma once

#include "lib/base/json.h"

struct portal;
struct supervisor;

struct portal *portal_new(struct supervisor *supervisor);

/* A control_handler, whose `userdata` is the portal. */
json_t *portal_answer(const json_t *request, void *userdata);

/* The masked lines of the file and of the last good profile. Borrowed until the next reload. */
struct portal_listings {
    json_t *file;
    json_t *good;
};
struct portal_listings portal_listings(struct portal *portal);

/* A new failure, with a `code` that the web process makes an HTTP status of. */
json_t *portal_refusal(const char *code, const char *message);

void portal_free(struct portal *portal);
