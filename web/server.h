/* HTTP on the event loop, with bounds on what a client can hold: memory, time and connections. */
#pragma once

#include "lib/loop/loop.h"
#include "web/reply.h"

struct server;

/* Valid until it is replied to, and for as long as the reply's content is being read. */
struct request {
    struct MHD_Connection *connection;
    const char *method;
    const char *path;
    char *body; /* NULL: none. */
    size_t body_size;

    /* The server's own. */
    struct server *server;
    struct reply *reply;
    bool dispatched;
    bool suspended;
};

/* Gets each whole request, and must see to it that request_reply() follows, now or later. */
typedef void (*request_handler)(struct request *request, void *userdata);

/* Owns `listener_fd`. */
int server_new(struct loop *loop, int listener_fd, request_handler handler, void *userdata,
               struct server **ret);

/* No request may still be waiting. */
void server_free(struct server *server);

/* NULL if the request has none. */
const char *request_header(const struct request *request, const char *name);

/* Takes the caller's reference. */
void request_reply(struct request *request, struct reply *reply);

/* For a reply's content reader that has nothing yet: it is not called again until the resume. */
void request_suspend(struct request *request);
void request_resume(struct request *request);
