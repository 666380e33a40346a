/* A server and its clients. */
#include "supervisor/daemon/mps_state.h"

/* One that was up and has died is waited for, until that has become a habit. */
static bool is_hopeless(const struct slot *server)
{
    return server->state == SLOT_QUARANTINED || server->state == SLOT_STUCK ||
           (server->state == SLOT_BACKOFF && !server->advanced);
}

enum slot_want escort_step(struct escort *escort, const struct slot *server,
                           struct escort_inputs inputs)
{
    bool is_up = server->state == SLOT_RUNNING && server->advanced;

    escort->has_strays = inputs.has_clients && (escort->has_strays || is_up != escort->is_up);
    escort->is_given_up =
        !is_up && (escort->is_given_up || inputs.is_impossible || is_hopeless(server));
    escort->is_wanted = inputs.is_needed || (is_up && inputs.has_clients);
    escort->is_spoiled = is_up && (escort->is_spoiled || inputs.is_spoiled);
    escort->is_up = is_up;

    /* A dead server's clients may still hold the card in a state that a new one cannot use. */
    if (!is_up && (escort->has_strays || inputs.is_impossible))
        return WANT_STOP;
    if (escort->is_spoiled && !inputs.has_clients)
        return WANT_STOP;
    return escort->is_wanted ? WANT_RUN : WANT_STOP;
}

bool escort_admits(const struct escort *escort)
{
    return !escort->has_strays && !escort->is_spoiled && (escort->is_up || escort->is_given_up);
}
