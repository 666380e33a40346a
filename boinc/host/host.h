/* One round of the host's work: look at the client, bring it in line with the order, and report. */
#pragma once

#include "boinc/host/order.h"
#include "boinc/xml/xml.h"

struct host {
    struct order *order;
    int rpc_fd;
    uint64_t now_usec;

    /* What the client has said. */
    struct xml *state;
    bool state_is_stale;
    long last_message;
    json_t *news;
    struct run *runs; /* Oldest first. */

    /* What it has been told. */
    const char *run_mode;
    const char *gpu_mode;
    json_t *switching;   /* As folder_prepare() gave it. They get no work until the next start. */
    uint64_t asked_usec; /* When its projects were last asked for work on our account. */

    /* For the next report. */
    json_t *endings; /* By seat. */
    json_t *events;
    json_t *strikes;
};

/* Each fails if the client does not answer. */
int host_observe(struct host *host);
int host_steer(struct host *host);

/* Whether a change of `app_info` has no more tasks to wait for. */
bool host_needs_new_client(const struct host *host);

/* Clears what is reported once. */
json_t *host_report(struct host *host);

/* Whether the seat has waited for a task for longer than the client takes between two. */
bool host_finds_vacant(const struct host *host, const struct seat *seat);
