/* The page's files, which are built in. */
#pragma once

#include "web/server.h"

/* NULL if the request's path names none of them. */
struct reply *assets_reply(const struct request *request);
