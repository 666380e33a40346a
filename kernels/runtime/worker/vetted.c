/* Self-tests around work that is done outside a job. */
#include "kernels/runtime/worker/vetted.h"

int vetted_open(struct vetted *vetted, const struct session_request *request, char **error)
{
    const struct kernel *kernel = request->kernel;

    int r = session_new(request, &vetted->session, error);
    if (r < 0)
        return r;
    if (kernel->info->manifest || (kernel->trusts_device && session_is_on_gpu(vetted->session)))
        return vetted_test(vetted, error);
    return 0;
}

int vetted_test(struct vetted *vetted, char **error)
{
    struct session *session = vetted->session;

    /* A built-in kernel is put on a CPU-type device only to be studied, often under a simulator. */
    if (session->device && !session_is_on_gpu(session) && !session->kernel->info->manifest)
        return 0;
    return selftest_run(&vetted->test, session, SELFTEST_QUICK, error);
}

int vetted_checkpoint(struct vetted *vetted, const json_t *unit, json_t **ret, char **error)
{
    CLEANUP(json_decrefp) json_t *checkpoint = session_checkpoint(vetted->session);

    int r = vetted_test(vetted, error) ?: session_resume(vetted->session, unit, checkpoint, error);
    if (r == 0)
        *ret = TAKE(checkpoint);
    return r;
}

int vetted_finish(struct vetted *vetted, json_t **ret, char **error)
{
    CLEANUP(json_decrefp) json_t *outcome = session_hold(vetted->session);

    int r = vetted_test(vetted, error) ?: session_deliver(vetted->session, outcome, error);
    if (r == 0)
        *ret = TAKE(outcome);
    return r;
}

void vetted_clear(struct vetted *vetted)
{
    session_free(TAKE(vetted->session));
    selftest_clear(&vetted->test);
}
