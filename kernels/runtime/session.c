/* Opening a kernel on the best back end that works, and stepping it. */
#include "kernels/runtime/session.h"

#include <math.h>

#include "kernels/runtime/awake.h"
#include "kernels/runtime/provenance.h"
#include "lib/base/alloc.h"
#include "lib/base/clock.h"
#include "lib/base/log.h"
#include "lib/base/strv.h"
#include "lib/base/text.h"

#define STEP_USEC (100 * USEC_PER_MSEC)
#define RATE_WINDOW_SECONDS 2.0

static int open_on(struct session *session, const struct session_request *request,
                   enum backend backend, char **error)
{
    CLEANUP(device_freep) struct device *device = NULL;
    struct device_choice choice = request->choice;

    /* A kernel that is device source alone reaches the CPU through OpenCL. */
    if (backend == BACKEND_CPU && !kernel_runs_on(request->kernel, backend)) {
        backend = BACKEND_OPENCL;
        choice.rule = CHOOSE_CPU;
    }

    int r = backend == BACKEND_CPU ? 0 : device_open(backend, &choice, &device, error);
    if (r < 0)
        return r;

    if (device && text_same(strv_get(request->settings, "wait"), "spin"))
        device_set_pace(device, PACE_SPIN);

    struct kernel_setup setup = {
        .args = request->args,
        .device = device,
        .threads = request->choice.threads,
        .kernel = request->kernel,
        .backend = backend,
        .parameters = request->parameters,
        .settings = request->settings,
    };
    r = request->kernel->open(&setup, &session->engine, error);
    if (r < 0)
        return r;
    session->backend = backend;
    session->code = provenance_of_setup(&setup);
    session->device = TAKE(device);
    if (request->kernel->notice)
        text_replace(&session->notice, request->kernel->notice(session->engine));
    return 0;
}

static int open_on_best(struct session *session, const struct session_request *request,
                        char **error)
{
    CLEANUP(freep) char *cuda_error = NULL;
    CLEANUP(freep) char *opencl_error = NULL;

    if (open_on(session, request, BACKEND_CUDA, &cuda_error) == 0)
        return 0;

    int r = open_on(session, request, BACKEND_OPENCL, &opencl_error);
    if (r < 0)
        return fail(error, r, "%s. Also, %s", opencl_error, cuda_error);
    /* For another vendor's card, OpenCL is the first choice and no fallback. */
    if (device_identity(session->device)->vendor_id == PCI_VENDOR_ID_NVIDIA)
        text_append(&session->notice, "%susing OpenCL in place of CUDA: %s",
                    session->notice ? ". Also, " : "", cuda_error);
    return 0;
}

int session_new(const struct session_request *request, struct session **ret, char **error)
{
    CLEANUP(session_freep) struct session *session = NEW(struct session);

    session->kernel = request->kernel;
    int r = request->backend == BACKEND_AUTO ? open_on_best(session, request, error)
                                             : open_on(session, request, request->backend, error);
    if (r < 0)
        return r;
    *ret = TAKE(session);
    return 0;
}

const char *session_device_name(const struct session *session)
{
    return session->device ? device_identity(session->device)->name : "CPU";
}

bool session_is_on_gpu(const struct session *session)
{
    return session->device && device_identity(session->device)->type == DEVICE_TYPE_GPU;
}

int session_begin(struct session *session, const json_t *unit, const json_t *checkpoint,
                  char **error)
{
    CLEANUP(freep) char *fault = NULL;

    int r = session->kernel->begin(session->engine, unit, error);
    if (r < 0)
        return r;
    session->fraction = 0;
    session->amount_done = 0;
    session->seconds = 0;
    session->finished = false;
    json_decref(session->unit_code);
    session->unit_code = json_copy(session->code);

    if (!checkpoint || json_is_null(checkpoint))
        return 0;
    if (session->kernel->restore(session->engine, checkpoint, &fault) < 0) {
        log_warning("the checkpoint %s; the unit starts from its beginning", fault);
        return 0;
    }
    session->seconds = fmax(json_get_reading(checkpoint, "seconds"), 0);
    provenance_gather(session->unit_code, checkpoint);
    return 0;
}

int session_resume(struct session *session, const json_t *unit, const json_t *checkpoint,
                   char **error)
{
    double fraction = session->fraction;
    int r = session_begin(session, unit, checkpoint, error);

    session->fraction = fraction;
    return r;
}

/* Older steps fade by their time. */
static void measure(struct session *session, double amount, double seconds)
{
    double kept = exp(-seconds / RATE_WINDOW_SECONDS);

    if (session->recent_seconds > 2 * RATE_WINDOW_SECONDS)
        kept = 0;
    session->recent_amount = kept * session->recent_amount + amount;
    session->recent_seconds = kept * session->recent_seconds + seconds;
    session->rate = session->recent_amount / session->recent_seconds;
    session->amount_done += amount;
    session->seconds += seconds;
}

int session_step(struct session *session, char **error)
{
    uint64_t began_usec = awake_usec();
    struct kernel_step step;

    int r = session->kernel->step(session->engine, STEP_USEC, &step, error);
    if (r < 0)
        return r;

    uint64_t taken_usec = awake_usec() - began_usec;
    measure(session, step.amount, usec_to_seconds(MAX(taken_usec, 1)));
    session->fraction = step.fraction;
    session->finished = step.finished;
    return 0;
}

static json_t *seconds_to_json(const struct session *session)
{
    return json_reading(round(session->seconds * 1e6) / 1e6);
}

json_t *session_checkpoint(const struct session *session)
{
    json_t *checkpoint = session->kernel->save(session->engine);

    json_object_set_new(checkpoint, "seconds", seconds_to_json(session));
    provenance_mark(checkpoint, session->unit_code);
    return checkpoint;
}

json_t *session_outcome(const struct session *session)
{
    json_t *result = session->kernel->result(session->engine);

    provenance_mark(result, session->unit_code);
    return json_pack("{s:o, s:o}", "result", result, "seconds", seconds_to_json(session));
}

json_t *session_hold(struct session *session)
{
    json_t *outcome = session_outcome(session);

    if (session->kernel->hold)
        session->kernel->hold(session->engine);
    return outcome;
}

int session_deliver(struct session *session, json_t *outcome, char **error)
{
    json_t *result;

    if (!session->kernel->deliver)
        return 0;

    int r = session->kernel->deliver(session->engine, &result, error);
    if (r < 0)
        return r;
    provenance_mark(result, session->unit_code);
    json_object_set_new(outcome, "result", result);
    return 0;
}

json_t *session_portion_outcome(const struct session *session)
{
    if (!session)
        return json_pack("{s:n, s:i}", "result", "seconds", 0);

    json_t *outcome = session_outcome(session);
    bool (*ends_unit)(const json_t *) = session->kernel->ends_unit;

    json_object_set_new(outcome, "ends_unit",
                        json_boolean(ends_unit && ends_unit(json_object_get(outcome, "result"))));
    return outcome;
}

int session_merge(const struct kernel *kernel, const json_t *unit, const json_t *results,
                  json_t **ret, char **error)
{
    CLEANUP(json_decrefp) json_t *code = json_array();
    const json_t *result;
    size_t i;

    int r = kernel->merge(unit, results, ret, error);
    if (r < 0)
        return r;
    json_array_foreach(results, i, result)
        provenance_gather(code, result);
    provenance_mark(*ret, code);
    return 0;
}

void session_free(struct session *session)
{
    if (!session)
        return;
    if (session->engine)
        session->kernel->close(session->engine);
    device_free(session->device);
    json_decref(session->code);
    json_decref(session->unit_code);
    free(session->notice);
    free(session);
}
