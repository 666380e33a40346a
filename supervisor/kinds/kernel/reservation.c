/* Holding a device for the bench, and lending it. */
#include "supervisor/kinds/kernel/reservation.h"

#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "supervisor/daemon/supervisor.h"
#include "supervisor/kinds/kernel/one_shot.h"
#include "supervisor/kinds/kernel/tuning.h"

/* A borrower renews its loan every second, so a dead one holds a card for no longer than this. */
#define LOAN_USEC (15 * USEC_PER_SEC)

void reservation_begin(struct reservation *reservation, const char *device,
                       enum reservation_phase phase, uint64_t deadline_usec)
{
    *reservation = (struct reservation){
        .phase = phase, .device = xstrdup(device), .deadline_usec = deadline_usec};
}

void reservation_clear(struct reservation *reservation)
{
    one_shot_free(reservation->one_shot);
    free(reservation->device);
    free(reservation->kernel);
    free(reservation->backend);
    free(reservation->version);
    *reservation = (struct reservation){0};
}

static bool is_on(const struct reservation *reservation, bool has_gpu, struct pci_address gpu)
{
    return reservation->phase != RESERVATION_NONE &&
           text_equal(reservation->device, has_gpu ? pci_text(gpu).text : TUNING_ON_CPU);
}

bool reservation_covers(const struct reservation *reservation, const struct slot *slot)
{
    return is_on(reservation, slot->has_gpu, slot->gpu);
}

static bool has_task_that(const struct reservation *reservation, const struct slots *slots,
                          bool (*counts)(const struct instance *instance))
{
    for (size_t i = 0; i < slots->count; i++) {
        SLOT_FOREACH_INSTANCE(instance, slots->items[i]) {
            if (task_exists(&instance->state) && counts(instance) &&
                is_on(reservation, instance->launch->has_gpu, instance->launch->gpu))
                return true;
        }
    }
    return false;
}

static bool is_kernel(const struct instance *instance)
{
    return instance->launch->kernel != NULL;
}

static bool can_compute(const struct instance *instance)
{
    return !instance->launch->is_companion && instance->state.phase != TASK_FROZEN;
}

bool reservation_has_kernels(const struct reservation *reservation, const struct slots *slots)
{
    return has_task_that(reservation, slots, is_kernel);
}

bool reservation_has_rivals(const struct reservation *reservation, const struct slots *slots)
{
    return has_task_that(reservation, slots, can_compute);
}

struct hold reservation_hold(const struct reservation *reservation, const struct slot *slot,
                             const struct launch *launch)
{
    if (!reservation_covers(reservation, slot) ||
        (reservation->phase == RESERVATION_DRAINING && !launch->kernel))
        return (struct hold){0};
    if (one_shot_is_stuck(reservation->one_shot))
        return (struct hold){WANT_PAUSE, "stuck",
                             xstrdup("the worker that tuned its card outlived SIGKILL, most likely "
                                     "in a driver; reboot needed")};
    if (reservation->borrower)
        return (struct hold){WANT_PAUSE, "paused",
                             xstrdup("\"crunchbox bench\" has borrowed its place; it goes on by "
                                     "itself afterwards")};
    if (reservation->phase == RESERVATION_DRAINING)
        return (struct hold){WANT_DRAIN, "paused",
                             xasprintf("its card will be tuned for %s when the current work ends",
                                       reservation->kernel)};
    return (struct hold){
        WANT_PAUSE, "paused",
        xasprintf("its card is being tuned for %s; it goes on by itself afterwards",
                  reservation->kernel)};
}

json_t *reservation_to_json(const struct reservation *reservation)
{
    const json_t *progress = reservation->one_shot ? reservation->one_shot->progress : NULL;

    if (reservation->phase == RESERVATION_NONE)
        return json_null();
    return json_pack("{s:s?, s:s?, s:b, s:b, s:o, s:o}", "gpu",
                     text_equal(reservation->device, TUNING_ON_CPU) ? NULL : reservation->device,
                     "kernel", reservation->kernel, "on_command", reservation->borrower != 0,
                     "started", reservation->phase == RESERVATION_IN_USE, "progress",
                     json_reading(json_get_reading(progress, "fraction")), "trial",
                     json_text(json_get_text(progress, "text")));
}

/* Allocates why the device must not be loaded now, or returns NULL. */
static char *find_objection(const struct supervisor *supervisor, const char *device)
{
    struct pci_address pci;

    if (text_equal(device, TUNING_ON_CPU))
        return cards_cpu_reason(&supervisor->cards);
    if (pci_parse(device, &pci, NULL) < 0 || !text_equal(pci_text(pci).text, device))
        return xasprintf("\"%s\" is neither a full PCI address nor \"" TUNING_ON_CPU "\"", device);

    const struct card *card = cards_find(&supervisor->cards, pci);
    return card && card_state(card) != CARD_OK ? card_reason(card) : NULL;
}

static void end_loan(struct supervisor *supervisor)
{
    reservation_clear(&supervisor->reservation);
    tunings_reload(&supervisor->tunings);
}

json_t *reservation_answer_borrow(struct supervisor *supervisor, const json_t *request)
{
    struct reservation *reservation = &supervisor->reservation;
    const char *device = json_get_text(request, "device") ?: "";
    json_int_t borrower = json_integer_value(json_object_get(request, "pid"));
    CLEANUP(freep) char *objection = find_objection(supervisor, device);

    if (objection || borrower <= 0)
        return control_failure("%s", objection ?: "a loan needs the borrower's \"pid\"");
    if (reservation->borrower &&
        (reservation->borrower != borrower || !text_equal(reservation->device, device)))
        return control_failure("another bench (pid %lld) is running; wait for it",
                               reservation->borrower);
    if (reservation->phase != RESERVATION_NONE && !reservation->borrower)
        tuning_interrupt(supervisor, "\"crunchbox bench\" was run");
    if (reservation->phase == RESERVATION_NONE) {
        reservation_begin(reservation, device, RESERVATION_CLEARING, 0);
        reservation->borrower = borrower;
    }
    if (reservation->borrower) {
        reservation->deadline_usec = clock_now_usec() + LOAN_USEC;
        supervisor_steer(supervisor);
    }
    if (reservation->borrower && !reservation_has_rivals(reservation, &supervisor->slots))
        reservation->phase = RESERVATION_IN_USE;
    return control_success(json_pack(
        "{s:b}", "ready", reservation->borrower && reservation->phase == RESERVATION_IN_USE));
}

json_t *reservation_answer_return(struct supervisor *supervisor, const json_t *request)
{
    const struct reservation *reservation = &supervisor->reservation;

    if (reservation->borrower &&
        reservation->borrower == json_integer_value(json_object_get(request, "pid")))
        end_loan(supervisor);
    supervisor_steer(supervisor);
    return control_success(json_object());
}

void reservation_watch_loan(struct supervisor *supervisor, uint64_t now_usec)
{
    if (supervisor->reservation.borrower && now_usec >= supervisor->reservation.deadline_usec)
        end_loan(supervisor);
}
