/* Holding a device for the bench, and lending it. */
#include "supervisor/kinds/kernel/reservation.h"

#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "supervisor/daemon/supervisor.h"
#include "supervisor/kinds/kernel/one_shot.h"
#include "supervisor/kinds/kernel/tuning.h"

/* A borrower renews its loan every second, so a dead one holds a card for no longer than this. */
#define LOAN_USEC (15 * USEC_PER_SEC)

void booking_begin(struct booking *booking, const char *device, enum booking_phase phase,
                   uint64_t deadline_usec)
{
    *booking =
        (struct booking){.phase = phase, .device = xstrdup(device), .deadline_usec = deadline_usec};
}

void booking_clear(struct booking *booking)
{
    errand_free(booking->errand);
    free(booking->device);
    free(booking->kernel);
    free(booking->backend);
    free(booking->version);
    *booking = (struct booking){0};
}

static bool is_on(const struct booking *booking, bool has_gpu, struct pci_address gpu)
{
    return booking->phase != BOOKING_NONE &&
           text_equal(booking->device, has_gpu ? pci_text(gpu).text : TUNING_ON_CPU);
}

bool booking_covers(const struct booking *booking, const struct place *place)
{
    return is_on(booking, place->has_gpu, place->gpu);
}

static bool has_task_that(const struct booking *booking, const struct places *places,
                          bool (*counts)(const struct tenant *tenant))
{
    for (size_t i = 0; i < places->count; i++) {
        PLACE_FOREACH_TENANT(tenant, places->items[i]) {
            if (slot_has_task(&tenant->slot) && counts(tenant) &&
                is_on(booking, tenant->launch->has_gpu, tenant->launch->gpu))
                return true;
        }
    }
    return false;
}

static bool is_kernel(const struct tenant *tenant)
{
    return tenant->launch->kernel != NULL;
}

static bool can_compute(const struct tenant *tenant)
{
    return !tenant->launch->is_companion && tenant->slot.state != SLOT_FROZEN;
}

bool booking_has_kernels(const struct booking *booking, const struct places *places)
{
    return has_task_that(booking, places, is_kernel);
}

bool booking_has_rivals(const struct booking *booking, const struct places *places)
{
    return has_task_that(booking, places, can_compute);
}

struct hold booking_hold(const struct booking *booking, const struct place *place,
                         const struct launch *launch)
{
    if (!booking_covers(booking, place) || (booking->phase == BOOKING_DRAINING && !launch->kernel))
        return (struct hold){0};
    if (errand_is_stuck(booking->errand))
        return (struct hold){WANT_PAUSE, "stuck",
                             xstrdup("the worker that tuned its card outlived SIGKILL, most likely "
                                     "in a driver; reboot needed")};
    if (booking->borrower)
        return (struct hold){WANT_PAUSE, "paused",
                             xstrdup("\"crunchbox bench\" has borrowed its place; it goes on by "
                                     "itself afterwards")};
    if (booking->phase == BOOKING_DRAINING)
        return (struct hold){
            WANT_DRAIN, "paused",
            xasprintf("its card will be tuned for %s when the current work ends", booking->kernel)};
    return (struct hold){
        WANT_PAUSE, "paused",
        xasprintf("its card is being tuned for %s; it goes on by itself afterwards",
                  booking->kernel)};
}

json_t *booking_to_json(const struct booking *booking)
{
    const json_t *progress = booking->errand ? booking->errand->progress : NULL;

    if (booking->phase == BOOKING_NONE)
        return json_null();
    return json_pack("{s:s?, s:s?, s:b, s:b, s:o, s:o}", "gpu",
                     text_equal(booking->device, TUNING_ON_CPU) ? NULL : booking->device, "kernel",
                     booking->kernel, "on_command", booking->borrower != 0, "started",
                     booking->phase == BOOKING_IN_USE, "progress",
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
    booking_clear(&supervisor->booking);
    tunings_reload(&supervisor->tunings);
}

json_t *booking_answer_borrow(struct supervisor *supervisor, const json_t *request)
{
    struct booking *booking = &supervisor->booking;
    const char *device = json_get_text(request, "device") ?: "";
    json_int_t borrower = json_integer_value(json_object_get(request, "pid"));
    CLEANUP(freep) char *objection = find_objection(supervisor, device);

    if (objection || borrower <= 0)
        return control_failure("%s", objection ?: "a loan needs the borrower's \"pid\"");
    if (booking->borrower &&
        (booking->borrower != borrower || !text_equal(booking->device, device)))
        return control_failure("another bench (pid %lld) is running; wait for it",
                               booking->borrower);
    if (booking->phase != BOOKING_NONE && !booking->borrower)
        tuning_interrupt(supervisor, "\"crunchbox bench\" was run");
    if (booking->phase == BOOKING_NONE) {
        booking_begin(booking, device, BOOKING_CLEARING, 0);
        booking->borrower = borrower;
    }
    if (booking->borrower) {
        booking->deadline_usec = clock_now_usec() + LOAN_USEC;
        supervisor_steer(supervisor);
    }
    if (booking->borrower && !booking_has_rivals(booking, &supervisor->places))
        booking->phase = BOOKING_IN_USE;
    return control_success(
        json_pack("{s:b}", "ready", booking->borrower && booking->phase == BOOKING_IN_USE));
}

json_t *booking_answer_return(struct supervisor *supervisor, const json_t *request)
{
    const struct booking *booking = &supervisor->booking;

    if (booking->borrower &&
        booking->borrower == json_integer_value(json_object_get(request, "pid")))
        end_loan(supervisor);
    supervisor_steer(supervisor);
    return control_success(json_object());
}

void booking_watch_loan(struct supervisor *supervisor, uint64_t now_usec)
{
    if (supervisor->booking.borrower && now_usec >= supervisor->booking.deadline_usec)
        end_loan(supervisor);
}
