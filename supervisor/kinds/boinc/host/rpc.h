/* The client's GUI RPC, on the socket in the working directory. Every call has a deadline. */
#pragma once

#include "lib/boinc/xml.h"

struct rpc {
    int fd;
    /* Returns 0 once `fd` can be read. A failure is that of the call. */
    int (*wait)(int fd, void *userdata);
    void *userdata;
};

/* Sets `fd`, and logs in. -ENOENT or -ECONNREFUSED until the client listens. */
int rpc_connect(struct rpc *rpc, const char *password);

/* `ret` may be NULL. An answer that is an <error> is no failure of the call. */
int rpc_call(const struct rpc *rpc, const char *request, struct xml **ret);

/* A call on a project. `key` may be NULL, or names one of its tasks or files. */
int rpc_act(const struct rpc *rpc, const char *call, const char *url, const char *key,
            const char *value);
