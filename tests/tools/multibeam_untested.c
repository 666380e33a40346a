/*
 * Usage: multibeam-untested INPUT OUTPUT [ARG...]
 * Runs one unit through CUDA with no self-test, so that all calls to the drivers are the unit's.
 */
#include "kernels/multibeam/multibeam.h"
#include "kernels/runtime/session.h"
#include "lib/base/alloc.h"
#include "lib/base/log.h"

static int run(char **argv, char **error)
{
    struct session_request request = {
        .kernel = &multibeam_kernel,
        .args = argv + 3,
        .backend = BACKEND_CUDA,
        .choice = {.rule = CHOOSE_FIRST},
    };
    CLEANUP(json_decrefp) json_t *unit = json_pack("{ss ss}", "input", argv[1], "output", argv[2]);
    CLEANUP(session_freep) struct session *session = NULL;

    int r = session_new(&request, &session, error) ?: session_begin(session, unit, NULL, error);
    while (r == 0 && !session->finished)
        r = session_step(session, error);
    if (r != 0)
        return r;

    CLEANUP(json_decrefp) json_t *outcome = session_hold(session);
    return session_deliver(session, outcome, error);
}

int main(int argc, char **argv)
{
    CLEANUP(freep) char *error = NULL;

    if (argc >= 3 && run(argv, &error) == 0)
        return EXIT_SUCCESS;
    log_error("%s", error ?: "it takes INPUT OUTPUT [ARG...]");
    return EXIT_FAILURE;
}
