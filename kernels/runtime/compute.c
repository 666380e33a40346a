/* `crunchbox compute`: one unit in the foreground. */
#include <stdio.h>

#include "base/alloc.h"
#include "base/log.h"
#include "base/text.h"
#include "kernels/runtime/gpu_list.h"
#include "kernels/runtime/invocation.h"
#include "kernels/runtime/progress_bar.h"
#include "kernels/runtime/session.h"

static int open_session(const struct worker_invocation *invocation, struct session **ret,
                        char **error)
{
    struct session_request request = {
        .kernel = invocation->kernel,
        .args = invocation->args,
        .parameters = invocation->parameters,
        .backend = invocation->backend,
        .choice = {.rule = CHOOSE_FIRST, .threads = invocation->threads},
    };

    if (invocation->gpus) {
        int r = gpu_list_resolve(invocation->gpus, &request.choice.pci, error);
        if (r < 0)
            return r;
        request.choice.rule = CHOOSE_CARD;
    } else if (request.backend == BACKEND_AUTO) {
        request.backend = BACKEND_CPU;
    }
    return session_new(&request, ret, error);
}

static int finish(struct session *session, const json_t *unit, char **error)
{
    struct progress_bar bar = progress_bar_start(session->kernel->info->rate_unit);

    int r = session_begin(session, unit, NULL, error);
    while (r == 0 && !session->finished) {
        r = session_step(session, error);
        progress_bar_show(&bar, session->fraction, session->rate, session->amount_done);
    }
    progress_bar_end(&bar);
    return r;
}

static void print_members(json_t *object)
{
    const char *name;
    json_t *value;

    json_object_foreach(object, name, value) {
        /* A list of records takes a line for each. */
        size_t n_records = json_is_object(json_array_get(value, 0)) ? json_array_size(value) : 0;

        for (size_t i = 0; i < MAX(n_records, 1); i++) {
            const json_t *item = n_records ? json_array_get(value, i) : value;
            CLEANUP(freep) char *other = json_is_string(item) ? NULL : json_line(item);

            printf("%-13s %s\n", i == 0 ? name : "", other ?: json_string_value(item));
        }
    }
}

static void print_for_people(const struct session *session, const json_t *entry)
{
    const char *name = session_device_name(session);
    CLEANUP(freep) char *device = text_printable(name, strlen(name));

    print_members(json_object_get(entry, "unit"));
    print_members(json_object_get(entry, "result"));
    printf("\n%.3f s, %.3g %s, on %s through the %s back end\n", session->seconds,
           session->amount_done / session->seconds, session->kernel->info->rate_unit, device,
           backend_name(session->backend));
}

static json_t *make_entry(const struct session *session, json_t *unit)
{
    json_t *entry =
        json_pack("{s:n, s:s, s:O}", "job", "kernel", session->kernel->info->name, "unit", unit);

    json_object_update_new(entry, session_outcome(session));
    json_object_set_new(entry, "backend", json_string(backend_name(session->backend)));
    json_object_set_new(entry, "device", json_text(session_device_name(session)));
    return entry;
}

static int compute(const struct worker_invocation *invocation, char **error)
{
    CLEANUP(json_decrefp) json_t *unit = NULL;
    CLEANUP(session_freep) struct session *session = NULL;

    int r = invocation->kernel->single_unit(invocation->parameters, &unit, error);
    if (r < 0)
        return r;
    r = open_session(invocation, &session, error);
    if (r < 0)
        return r;
    if (session->notice)
        log_warning("%s", session->notice);
    r = finish(session, unit, error);
    if (r < 0)
        return r;

    CLEANUP(json_decrefp) json_t *entry = make_entry(session, unit);
    if (invocation->json)
        json_print(entry);
    else
        print_for_people(session, entry);
    return 0;
}

int worker_compute(const struct worker_invocation *invocation)
{
    CLEANUP(freep) char *error = NULL;

    if (invocation->gpus && invocation->backend == BACKEND_CPU) {
        log_error("--backend cpu uses no card; leave out either it or --gpus");
        return EXIT_USAGE;
    }
    if (compute(invocation, &error) == 0)
        return EXIT_SUCCESS;
    log_error("%s", error);
    return EXIT_FAILURE;
}
