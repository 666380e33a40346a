/* What each path answers. */
#pragma once

#include "web/relay.h"

struct site {
    struct uplink *uplink;
    struct relay *relay;
};

/* A request_handler, whose `userdata` is a site. */
void routes_serve(struct request *request, void *userdata);
