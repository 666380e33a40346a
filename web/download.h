/* All results as one CSV file, fetched a page at a time as the client takes them. */
#pragma once

#include "web/server.h"
#include "web/uplink.h"

/* `question` is a "results" request. Takes the caller's reference. */
void download_results(struct uplink *uplink, struct request *request, json_t *question);
