/*
 * When a server runs that its clients join as they start, and can do without. Pure.
 *
 * A client keeps the server that it found, or the lack of one, so all of them start again whenever
 * the server comes or goes. One that is cut off can leave the server and the other clients in any
 * state, so then the server is replaced.
 */
#pragma once

#include "supervisor/slots/task_state.h"

/* Zero-initialise it. */
struct escort {
    bool is_wanted;
    bool is_up;
    bool is_given_up; /* Clients do not wait for it, though it may still be tried. */
    bool has_strays;  /* Clients from before it last came or went. */
    bool is_spoiled;
};

struct escort_inputs {
    bool is_needed;   /* Some client may yet start. */
    bool has_clients; /* Some client has a task. */
    bool is_spoiled;  /* Some client has been cut off since the server started. */
    bool is_impossible;
};

/* What is wanted of the server, whose first progress says that it is up. */
enum slot_want escort_step(struct escort *escort, const struct slot *server,
                           struct escort_inputs inputs);

/* Whether clients may have tasks. */
bool escort_admits(const struct escort *escort);
