/* From slots to one client's cards, cpus and order. */
#include "supervisor/kinds/boinc/client_request.h"

#include "lib/base/alloc.h"
#include "lib/base/strv.h"
#include "lib/base/text.h"

/* Beside its tasks' allowances. The client itself holds about 20 MB. */
#define CLIENT_MEMORY_BYTES (UINT64_C(256) << 20)

static const struct launch *launch_of(const struct delegate *delegate)
{
    return delegate->runner->launch;
}

/* Those that a new plan has replaced come first in the list. One under MPS has more variables. */
static const struct launch *newest_launch(struct delegate *first)
{
    const struct launch *newest = launch_of(first);

    DELEGATES_FOREACH(delegate, first)
        if (launch_of(delegate)->uses_mps || !newest->uses_mps)
            newest = launch_of(delegate);
    return newest;
}

static bool is_present(const struct rig *rig, struct pci_address pci)
{
    const struct gpu *gpu = rig_find_gpu(rig, pci);

    return gpu && !gpu->absence;
}

static bool is_on_cores(const struct launch *launch)
{
    return !launch->has_gpu && cpuset_count(&launch->limits.cpus) > 0;
}

bool roster_seats(struct delegate *first, const struct delegate *delegate)
{
    const struct launch *launch = launch_of(delegate);

    if (delegate->is_engaged)
        return true;
    if (delegate->want == WANT_STOP &&
        (delegate->is_borrower || cpuset_count(&launch->limits.cpus) == 0))
        return false;
    /* The task of an earlier plan keeps the seat until it has left. */
    DELEGATES_FOREACH(other, first)
        if (other->is_engaged && text_equal(launch_of(other)->slot, launch->slot))
            return false;
    return true;
}

static bool is_on_card(const struct delegate *delegate, struct pci_address pci)
{
    return launch_of(delegate)->has_gpu && pci_equal(launch_of(delegate)->gpu, pci);
}

static bool needs_card(struct delegate *first, struct pci_address pci)
{
    DELEGATES_FOREACH(delegate, first)
        if (is_on_card(delegate, pci) && roster_seats(first, delegate))
            return true;
    return false;
}

struct outfit roster_outfit(struct delegate *first, const struct rig *rig)
{
    struct outfit outfit = {.projects = json_incref(newest_launch(first)->projects)};

    strv_extend(&outfit.environment, newest_launch(first)->environment);
    for (const struct gpu *gpu = rig->gpus; gpu < rig->gpus + rig->n_gpus; gpu++)
        if (!gpu->absence && needs_card(first, gpu->pci))
            *ARRAY_APPEND(outfit.cards, outfit.n_cards) = gpu->pci;
    DELEGATES_FOREACH(delegate, first)
        outfit.has_cores |= is_on_cores(launch_of(delegate)) && roster_seats(first, delegate);
    return outfit;
}

static int place_of_card(const struct outfit *outfit, struct pci_address pci)
{
    for (size_t i = 0; i < outfit->n_cards; i++)
        if (pci_equal(outfit->cards[i], pci))
            return (int)i;
    return -1;
}

/* A card that it may borrow again can stay in view, and spare the client a restart. */
static bool may_keep(struct delegate *first, const struct outfit *outfit)
{
    size_t n_kept = 0;
    bool may_have_cores = false;

    for (size_t i = 0; i < outfit->n_cards; i++) {
        const struct delegate *delegate = first;

        while (delegate && !is_on_card(delegate, outfit->cards[i]))
            delegate = delegate->next;
        n_kept += delegate != NULL;
    }
    DELEGATES_FOREACH(delegate, first)
        may_have_cores |= is_on_cores(launch_of(delegate));
    return n_kept == outfit->n_cards && (may_have_cores || !outfit->has_cores);
}

static bool is_served(const struct launch *launch, const struct rig *rig,
                      const struct outfit *outfit)
{
    if (launch->has_gpu)
        return !is_present(rig, launch->gpu) || place_of_card(outfit, launch->gpu) >= 0;
    return !is_on_cores(launch) || outfit->has_cores;
}

enum outfit_fit roster_fit(struct delegate *first, const struct rig *rig,
                           const struct outfit *outfit)
{
    const struct launch *newest = newest_launch(first);
    enum outfit_fit fit = OUTFIT_FITS;

    if (!json_equal(newest->projects, outfit->projects) ||
        !strv_equal(newest->environment, outfit->environment) || !may_keep(first, outfit))
        return OUTFIT_IS_WRONG;
    DELEGATES_FOREACH(delegate, first) {
        if (is_served(launch_of(delegate), rig, outfit) || !roster_seats(first, delegate))
            continue;
        if (!delegate->is_borrower)
            return OUTFIT_IS_WRONG;
        fit = OUTFIT_LACKS_LOAN;
    }
    /* Only a card that comes before one that is left changes any number. */
    for (size_t i = 1; i < outfit->n_cards; i++)
        if (!is_present(rig, outfit->cards[i - 1]) && is_present(rig, outfit->cards[i]))
            return OUTFIT_HAS_LOST_CARD;
    return fit;
}

struct task_limits roster_limits(struct delegate *first)
{
    struct task_limits limits = {.idle_priority = true};

    DELEGATES_FOREACH(delegate, first) {
        const struct task_limits *own = &launch_of(delegate)->limits;

        if (!roster_seats(first, delegate))
            continue;
        cpuset_unite(&limits.cpus, &own->cpus);
        limits.idle_priority &= own->idle_priority;
        limits.memory_max_bytes += own->memory_max_bytes;
    }
    if (limits.memory_max_bytes > 0)
        limits.memory_max_bytes += CLIENT_MEMORY_BYTES;
    return limits;
}

bool roster_is_draining(struct delegate *first)
{
    bool is_draining = false;

    DELEGATES_FOREACH(delegate, first) {
        if (!delegate->is_borrower && delegate->want == WANT_RUN)
            return false;
        is_draining |= !delegate->is_borrower && delegate->want == WANT_DRAIN;
    }
    return is_draining;
}

bool roster_needs_a_task(struct delegate *first)
{
    DELEGATES_FOREACH(delegate, first)
        if (delegate->want <= WANT_DRAIN && delegate->pid == 0)
            return true;
    return false;
}

bool roster_has_paused_task(struct delegate *first)
{
    DELEGATES_FOREACH(delegate, first)
        if (delegate->is_paused)
            return true;
    return false;
}

/* A drain that is paused or shut down is no longer one, and must fetch nothing all the same. */
static bool wants_more_work(struct delegate *first)
{
    DELEGATES_FOREACH(delegate, first)
        if (delegate->want == WANT_RUN)
            return !roster_is_draining(first);
    return false;
}

/* The client splits a command line at spaces, and knows both kinds of quote but no escapes. */
static json_t *join_args(char *const *args)
{
    CLEANUP(freep) char *line = NULL;

    STRV_FOREACH(arg, args) {
        const char *quote = **arg && !strpbrk(*arg, " \t'\"") ? "" : strchr(*arg, '"') ? "'" : "\"";

        text_append(&line, "%s%s%s%s", line ? " " : "", quote, *arg, quote);
    }
    return json_text(line);
}

static void add_seat(json_t *order, const struct delegate *delegate, const struct outfit *outfit)
{
    const struct launch *launch = launch_of(delegate);
    CLEANUP(freep) char *cpus = cpuset_format(&launch->limits.cpus);
    int card = launch->has_gpu ? place_of_card(outfit, launch->gpu) : -1;

    if (launch->has_gpu && card < 0)
        return;
    json_object_set_new(order, launch->has_gpu ? "gpu_args" : "cpu_args", join_args(launch->argv));
    json_array_append_new(json_object_get(order, "seats"),
                          json_pack("{ss so ss sf sb ss si sb}", "id", launch->slot, "card",
                                    card < 0 ? json_null() : json_integer(card), "cpus", cpus,
                                    "share", launch->cores_planned, "idle_priority",
                                    launch->limits.idle_priority, "want", delegate->seat_want,
                                    "kill", delegate->must_kill ? delegate->pid : 0, "stalled",
                                    delegate->is_stalled));
}

json_t *roster_order(struct delegate *first, const struct rig *rig, const struct outfit *outfit)
{
    json_t *order = json_pack("{sb sb sf sO s[] s[]}", "draining", roster_is_draining(first),
                              "fetches", wants_more_work(first), "retry_s",
                              usec_to_seconds(newest_launch(first)->rules.idle_retry_usec),
                              "projects", outfit->projects, "cards", "seats");

    for (size_t i = 0; i < outfit->n_cards; i++) {
        const struct gpu *gpu = rig_find_gpu(rig, outfit->cards[i]);

        json_array_append_new(json_object_get(order, "cards"),
                              json_string(gpu_vendor_name(gpu ? gpu->vendor : VENDOR_OTHER)));
    }
    DELEGATES_FOREACH(delegate, first)
        if (roster_seats(first, delegate))
            add_seat(order, delegate, outfit);
    return order;
}

void outfit_clear(struct outfit *outfit)
{
    free(outfit->cards);
    json_decref(outfit->projects);
    strv_free(outfit->environment);
    *outfit = (struct outfit){0};
}
