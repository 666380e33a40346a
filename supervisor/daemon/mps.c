/* Keeping MPS servers in step with their clients. */
#include "supervisor/daemon/mps.h"

#include <signal.h>

#include "lib/base/alloc.h"
#include "lib/base/file.h"
#include "lib/base/strv.h"
#include "lib/base/text.h"
#include "supervisor/daemon/mps_state.h"
#include "supervisor/process/workdir.h"
#include "supervisor/slots/reasons.h"

#define PROGRAM "nvidia-cuda-mps-control"
/* The longest of its sockets' names must fit the 107 bytes of an address. */
#define PIPE_FOLDER_MAX (107 - sizeof("/control_privileged") + 1)

struct mps_server {
    struct pci_address gpu;
    bool is_planned;
    struct cpuset cpus; /* Its clients'. */
    char *obstacle;     /* Why it cannot be tried, or NULL. */
    struct logbook *logbook;
    struct tenant *tenant;
    struct escort escort;
};

struct mps {
    struct attendant attendant;
    struct tenant_host host;
    struct tenant_handlers handlers;
    const struct user *task_user;
    const struct places *places;
    const struct cards *cards;
    struct mps_server **servers;
    size_t n_servers;
};

/* A server's failures say nothing of its card. */
static void ignore_verdict(const struct tenant *tenant, bool is_good, void *userdata)
{
}

static struct mps_server *find(const struct mps *mps, struct pci_address gpu)
{
    for (size_t i = 0; i < mps->n_servers; i++)
        if (pci_equal(mps->servers[i]->gpu, gpu))
            return mps->servers[i];
    return NULL;
}

/* Its socket is its one piece of progress: clients can connect once that is there. */
static struct launch *make_launch(const struct mps_server *server, const char *state_folder)
{
    struct launch *launch = NEW(struct launch);

    launch->slot = xstrdup(gpu_target(server->gpu).text);
    launch->job = xstrdup("mps");
    launch->kind = JOB_COMMAND;
    launch->is_server = true;
    strv_add(&launch->argv, PROGRAM);
    strv_add(&launch->argv, "-f");
    launch_set_mps_folders(launch, state_folder, server->gpu);
    launch->directory = xstrdup(strv_get(launch->environment, MPS_LOG_VARIABLE));
    launch->profile_folder = xstrdup(state_folder);
    launch->has_gpu = true;
    launch->gpu = server->gpu;
    launch->limits.cpus = server->cpus;
    launch->rules = (struct watch_rules){
        .progress_file = path_resolve(strv_get(launch->environment, MPS_PIPE_VARIABLE), "control"),
        .stall_timeout_usec = USEC_NEVER,
        .start_timeout_usec = USEC_PER_MIN,
        .stop_signal = SIGTERM,
        .stop_timeout_usec = 10 * USEC_PER_SEC,
        .restart = RESTART_ALWAYS,
        .min_runtime_usec = PROVEN_USEC,
        .max_failures = 5,
    };
    return launch;
}

static char *prepare(const struct mps *mps, const struct launch *launch)
{
    const char *folder = strv_get(launch->environment, MPS_PIPE_VARIABLE);

    if (strlen(folder) > PIPE_FOLDER_MAX)
        return xasprintf("the path %s is too long for a socket; use a shorter state folder",
                         folder);

    int r =
        mps->task_user ? workdir_prepare(folder, mps->task_user) : file_make_folders(folder, 0700);
    return r < 0 ? xasprintf("cannot make %s: %s; mend that, and reload", folder, strerror(-r))
                 : NULL;
}

static struct mps_server *add_server(struct mps *mps, struct pci_address gpu,
                                     const char *state_folder)
{
    struct mps_server *server = NEW(struct mps_server);

    server->gpu = gpu;
    server->logbook = logbook_new(state_folder, gpu_target(gpu).text);
    server->tenant = tenant_new(&mps->host, make_launch(server, state_folder), server->logbook);
    *ARRAY_APPEND(mps->servers, mps->n_servers) = server;
    return server;
}

static void mps_adopt(struct attendant *attendant, const struct plan *plan,
                      const char *state_folder)
{
    struct mps *mps = (struct mps *)attendant;

    for (size_t i = 0; i < mps->n_servers; i++) {
        mps->servers[i]->is_planned = false;
        mps->servers[i]->cpus = (struct cpuset){0};
    }
    for (const struct slot_plan *slot = plan->slots; slot < plan->slots + plan->n_slots; slot++) {
        if (!slot->uses_mps || slot->waiting)
            continue;

        struct mps_server *server =
            find(mps, slot->gpu) ?: add_server(mps, slot->gpu, state_folder);
        server->is_planned = true;
        cpuset_unite(&server->cpus, &slot->cpus);
    }
    for (size_t i = 0; i < mps->n_servers; i++) {
        struct mps_server *server = mps->servers[i];

        tenant_update(server->tenant, make_launch(server, state_folder));
        free(server->obstacle);
        server->obstacle = prepare(mps, server->tenant->launch);
    }
}

static bool is_client(const struct mps_server *server, const struct launch *launch)
{
    return launch->uses_mps && pci_equal(launch->gpu, server->gpu);
}

static struct escort_inputs look_at_clients(const struct mps_server *server,
                                            const struct places *places)
{
    struct escort_inputs inputs = {0};

    for (size_t i = 0; i < places->count; i++) {
        PLACE_FOREACH_TENANT(tenant, places->items[i]) {
            if (!is_client(server, tenant->launch))
                continue;
            inputs.has_clients |= slot_has_task(&tenant->slot);
            inputs.is_spoiled |= tenant->cut_off_usec > server->tenant->slot.started_usec;
            inputs.is_needed |= tenant->slot.state != SLOT_DONE;
        }
    }
    return inputs;
}

static bool card_takes_work(const struct cards *cards, struct pci_address gpu)
{
    const struct card *card = cards_find(cards, gpu);

    return card && (card_state(card) == CARD_OK || card_state(card) == CARD_HOT);
}

static void steer(struct mps_server *server, struct escort_inputs inputs, uint64_t now_usec)
{
    const struct slot *slot = &server->tenant->slot;

    /* It shows no progress after its first, so nothing else would end a row of failures. */
    if (slot->state == SLOT_RUNNING && slot->failures > 0 &&
        now_usec - slot->started_usec >= PROVEN_USEC)
        tenant_order(server->tenant, EVENT_RETRY, now_usec);
    tenant_steer(server->tenant, escort_step(&server->escort, slot, inputs),
                 "its card has no work for it", now_usec);
}

/* Whether a server is on its way up or down. */
static bool mps_is_changing(struct attendant *attendant)
{
    const struct mps *mps = (const struct mps *)attendant;

    for (size_t i = 0; i < mps->n_servers; i++) {
        const struct slot *slot = &mps->servers[i]->tenant->slot;
        bool is_steady = slot->state == SLOT_RUNNING && slot->advanced;

        if (slot_has_task(slot) && slot->state != SLOT_STUCK && !is_steady)
            return true;
    }
    return false;
}

static bool mps_steer(struct attendant *attendant, bool is_stopping, uint64_t now_usec)
{
    struct mps *mps = (struct mps *)attendant;

    for (size_t i = 0; i < mps->n_servers; i++) {
        struct mps_server *server = mps->servers[i];
        struct escort_inputs inputs = look_at_clients(server, mps->places);

        inputs.is_needed &=
            server->is_planned && !is_stopping && card_takes_work(mps->cards, server->gpu);
        inputs.is_impossible = server->obstacle != NULL;
        steer(server, inputs, now_usec);
    }
    return mps_is_changing(attendant);
}

static const char *mps_objection(const struct attendant *attendant, const struct launch *launch)
{
    const struct mps *mps = (const struct mps *)attendant;
    const struct mps_server *server = launch->uses_mps ? find(mps, launch->gpu) : NULL;

    if (!server || escort_admits(&server->escort))
        return NULL;
    if (server->escort.is_spoiled)
        return "restarting with its card's MPS server, on which a task has failed";
    if (!server->escort.has_strays)
        return "waiting for its card's MPS server";
    return server->escort.is_up ? "restarting, to join its card's MPS server"
                                : "restarting, because its card's MPS server has ended";
}

static void mps_tick(struct attendant *attendant)
{
    struct mps *mps = (struct mps *)attendant;

    for (size_t i = 0; i < mps->n_servers; i++) {
        tenant_tick(mps->servers[i]->tenant, clock_now_usec());
        /* The slots' logs lie beside it, and tell of a disk that is full. */
        logbook_flush(mps->servers[i]->logbook);
    }
}

static void mps_retry(struct attendant *attendant, uint64_t now_usec)
{
    struct mps *mps = (struct mps *)attendant;

    for (size_t i = 0; i < mps->n_servers; i++)
        tenant_order(mps->servers[i]->tenant, EVENT_RETRY, now_usec);
}

/* Allocates why its clients run without it, or returns NULL. */
static char *word_absence(const struct mps_server *server, uint64_t now_usec)
{
    const struct tenant *tenant = server->tenant;
    CLEANUP(freep) char *reason = wording_reason(tenant, now_usec);

    if (!server->is_planned || !server->escort.is_given_up)
        return NULL;
    if (server->obstacle)
        return xstrdup(server->obstacle);
    if (text_after(tenant->last_failure ?: "", "the task could not start: " PROGRAM))
        return xstrdup(PROGRAM " cannot be run; install it from NVIDIA's driver packages");
    return xasprintf("its server failed: %s",
                     slot_is_resting(&tenant->slot) ? reason : tenant->last_failure);
}

static void add_notices(const struct mps *mps, json_t *notices, uint64_t now_usec)
{
    for (size_t i = 0; i < mps->n_servers; i++) {
        CLEANUP(freep) char *absence = word_absence(mps->servers[i], now_usec);
        CLEANUP(freep) char *notice = NULL;

        if (!absence)
            continue;
        text_append(&notice, "the card at %s runs without MPS: %s",
                    pci_text(mps->servers[i]->gpu).text, absence);
        json_array_append_new(notices, json_text(notice));
    }
}

static json_t *make_description(const char *state, const char *reason, const json_t *task)
{
    return json_pack("{s:s, s:o, s:O?, s:O?}", "state", state, "reason", json_text(reason), "pid",
                     json_object_get(task, "pid"), "restarts", json_object_get(task, "restarts"));
}

static json_t *describe_card(const struct mps *mps, const struct card *card, uint64_t now_usec)
{
    const struct mps_server *server = find(mps, card->plan.pci);
    const struct gpu *gpu = rig_find_gpu(monitor_rig(mps->host.services.monitor), card->plan.pci);
    CLEANUP(json_decrefp) json_t *task = json_object();

    if (!card->plan.mps)
        return json_null();
    if (gpu && gpu->vendor != VENDOR_NVIDIA)
        return make_description("unavailable", "MPS is for NVIDIA's cards, and this is not one",
                                NULL);
    if (server)
        wording_describe(server->tenant, task, now_usec);
    if (!server || !server->escort.is_wanted)
        return make_description("stopped", "the card has no work", task);

    CLEANUP(freep) char *absence = word_absence(server, now_usec);
    if (absence)
        return make_description("unavailable", absence, task);
    if (server->escort.is_up)
        return make_description("running", NULL, task);
    return make_description("starting", server->tenant->last_failure, task);
}

static void add_hints(json_t *slots, const json_t *gpu, const json_t *description)
{
    CLEANUP(freep)
    char *hint = xasprintf("it runs without MPS: %s", json_get_text(description, "reason"));
    json_t *slot;
    size_t i;

    json_array_foreach(slots, i, slot) {
        if (text_same(json_get_text(slot, "gpu"), json_get_text(gpu, "pci")) &&
            !json_get_text(slot, "hint"))
            json_object_set_new(slot, "hint", json_text(hint));
    }
}

static void mps_describe(const struct attendant *attendant, json_t *status, uint64_t now_usec)
{
    const struct mps *mps = (const struct mps *)attendant;
    json_t *gpu;
    size_t i;

    add_notices(mps, json_object_get(status, "notices"), now_usec);
    json_array_foreach(json_object_get(status, "gpus"), i, gpu) {
        json_t *description = describe_card(mps, cards_find_described(mps->cards, gpu), now_usec);

        if (text_same(json_get_text(description, "state"), "unavailable"))
            add_hints(json_object_get(status, "slots"), gpu, description);
        json_object_set_new(gpu, "mps", description);
    }
}

static void mps_free(struct attendant *attendant)
{
    struct mps *mps = (struct mps *)attendant;

    for (size_t i = 0; i < mps->n_servers; i++) {
        tenant_free(mps->servers[i]->tenant);
        logbook_free(mps->servers[i]->logbook);
        free(mps->servers[i]->obstacle);
        free(mps->servers[i]);
    }
    free(mps->servers);
    free(mps);
}

struct attendant *mps_new(const struct tenant_host *host, const struct user *task_user,
                          const struct places *places, const struct cards *cards)
{
    static const struct attendant_type type = {
        .adopt = mps_adopt,
        .steer = mps_steer,
        .objection = mps_objection,
        .tick = mps_tick,
        .retry = mps_retry,
        .describe = mps_describe,
        .close = mps_is_changing,
        .free = mps_free,
    };
    struct mps *mps = NEW(struct mps);

    *mps = (struct mps){
        .attendant.type = &type,
        .host = *host,
        .handlers = *host->handlers,
        .task_user = task_user,
        .places = places,
        .cards = cards,
    };
    mps->handlers.verdict = ignore_verdict;
    mps->host.handlers = &mps->handlers;
    return &mps->attendant;
}
