/* The supervisor's own tuning. */
#include "supervisor/kinds/kernel/tuning.h"

#include <math.h>

#include "lib/base/alloc.h"
#include "lib/base/strv.h"
#include "lib/base/text.h"
#include "supervisor/daemon/supervisor.h"
#include "supervisor/kinds/kernel/one_shot.h"
#include "supervisor/kinds/kernel/verdict.h"

/* A unit that takes longer than this is frozen for the tuning. */
#define DRAIN_USEC (10 * USEC_PER_MIN)
#define CLEARING_USEC (2 * USEC_PER_MIN)
/* The worker keeps its own budget. This is for one that hangs. */
#define OVERTIME_USEC (10 * USEC_PER_MIN)

static struct tuning_subject subject_of(const struct booking *booking)
{
    return (struct tuning_subject){booking->device, booking->kernel, booking->backend};
}

static uint64_t budget_usec(const struct supervisor *supervisor)
{
    const struct profile *profile = supervisor->config.profile;

    return profile && !monitor_rig(supervisor->cards.monitor)->simulated ? profile->tune_time_usec
                                                                         : 0;
}

static bool is_under_orders(const struct supervisor *supervisor, const struct place *place)
{
    const json_t *orders = settings_get(supervisor->settings, SETTING_ORDERS);
    struct gpu_target gpu_name;
    struct order_names names =
        place_names(place, place->borrower.main ? &place->borrower : &place->owner, &gpu_name);

    return orders_want(orders, &names) != WANT_RUN;
}

/* Why the card may not be tuned now, or NULL. */
static const char *find_objection(const struct supervisor *supervisor, struct pci_address gpu)
{
    const struct card *card = cards_find(&supervisor->cards, gpu);

    if (supervisor->is_stopping)
        return "the rig is shutting down";
    if (budget_usec(supervisor) == 0)
        return "the profile has turned tuning off";
    if (!card || card_state(card) != CARD_OK)
        return card && card_state(card) == CARD_HOT ? "the card is too hot"
                                                    : "the card can take no work";
    if (cards_too_hot(&supervisor->cards, card))
        return "the CPU is too hot";
    for (size_t i = 0; i < supervisor->places.count; i++) {
        const struct place *place = supervisor->places.items[i];

        if (place->has_gpu && pci_equal(place->gpu, gpu) && is_under_orders(supervisor, place))
            return "its work was paused or drained";
    }
    return NULL;
}

static bool wants_tuning(const struct supervisor *supervisor, const struct tenant *tenant)
{
    if (!tenant || !tenant->launch->has_gpu || !tenant->runner->untuned_version ||
        tenant->slot.state != SLOT_RUNNING || !tenant->slot.advanced)
        return false;

    const struct launch *launch = tenant->launch;
    struct pci_text gpu = pci_text(launch->gpu);
    struct tuning_subject subject = {gpu.text, launch->kernel->name, launch->backend};

    return !text_same(launch->backend, "cpu") &&
           tunings_may_attempt(&supervisor->tunings, subject, tenant->runner->untuned_version) &&
           !find_objection(supervisor, launch->gpu);
}

static void book_next(struct supervisor *supervisor, uint64_t now_usec)
{
    struct booking *booking = &supervisor->booking;

    for (size_t i = 0; i < 2 * supervisor->places.count; i++) {
        const struct place *place = supervisor->places.items[i / 2];
        const struct tenant *tenant = i % 2 ? place->borrower.main : place->owner.main;

        if (!wants_tuning(supervisor, tenant))
            continue;
        booking_begin(booking, pci_text(place->gpu).text, BOOKING_DRAINING, now_usec + DRAIN_USEC);
        text_replace(&booking->kernel, tenant->launch->kernel->name);
        text_replace(&booking->backend, tenant->launch->backend);
        text_replace(&booking->version, tenant->runner->untuned_version);
        return;
    }
}

static bool gains(const struct booking *booking, const struct tenant *tenant)
{
    return tenant && tenant->launch->kernel && tenant->slot.state != SLOT_DONE &&
           text_equal(tenant->launch->kernel->name, booking->kernel) &&
           text_same(tenant->launch->backend, booking->backend);
}

/* A launch of the plan in force that the tuning is for, or NULL. `cpus` gets those of all such. */
static const struct launch *find_client(const struct supervisor *supervisor, struct cpuset *cpus)
{
    const struct booking *booking = &supervisor->booking;
    const struct launch *found = NULL;

    for (size_t i = 0; i < 2 * supervisor->places.count; i++) {
        const struct place *place = supervisor->places.items[i / 2];
        const struct tenant *tenant = i % 2 ? place->borrower.main : place->owner.main;

        if (!booking_covers(booking, place) || place->waiting || !gains(booking, tenant))
            continue;
        found = tenant->launch;
        cpuset_unite(cpus, &found->limits.cpus);
    }
    return found;
}

static void tell(struct supervisor *supervisor, int priority, const char *what, const char *detail)
{
    const struct booking *booking = &supervisor->booking;
    CLEANUP(freep) char *subject = xasprintf("gpu:%s", booking->device);

    journal_add(&supervisor->journal, priority, subject, "tuning for %s %s%s", booking->kernel,
                what, detail);
}

static void start(struct supervisor *supervisor, const struct launch *client)
{
    struct booking *booking = &supervisor->booking;
    CLEANUP(strv_freep) char **words = NULL;

    strv_add(&words, "tune");
    strv_add(&words, booking->kernel);
    strv_take(&words, xasprintf("--backend=%s", booking->backend ?: "auto"));
    strv_take(&words, xasprintf("--gpu=%s", booking->device));
    strv_take(&words, xasprintf("--seconds=%f", usec_to_seconds(budget_usec(supervisor))));

    struct errand_spec spec = {
        .name = "+tuning",
        .like = client,
        .words = words,
        .timeout_usec = 2 * budget_usec(supervisor) + OVERTIME_USEC,
        .changed = supervisor->host.handlers->changed,
        .userdata = supervisor,
    };
    tell(supervisor, LOG_INFO, "has begun", "");
    tunings_note_attempt(&supervisor->tunings, subject_of(booking), booking->version);
    booking->phase = BOOKING_IN_USE;
    booking->errand = errand_start(&supervisor->host.services, &spec);
}

static void note_failure(struct supervisor *supervisor, const char *why)
{
    CLEANUP(freep) char *message = xasprintf("%.1000s", why);

    tell(supervisor, LOG_WARNING, "has failed, so work goes on as it was: ", message);
    tunings_note_failure(&supervisor->tunings, subject_of(&supervisor->booking), message);
}

/* `client` may be NULL. */
static void finish(struct supervisor *supervisor, const struct launch *client)
{
    struct booking *booking = &supervisor->booking;
    const json_t *outcome = booking->errand->outcome;
    const json_t *report = json_object_get(outcome, "report");
    const char *message = json_get_text(outcome, "message") ?: "it gave no report";

    if (errand_ended_in(booking->errand, "interrupted")) {
        tell(supervisor, LOG_INFO, "was stopped: ", message);
        tunings_note_interruption(&supervisor->tunings, subject_of(booking));
    } else if (json_is_object(report)) {
        CLEANUP(freep)
        char *score = xasprintf("%.3g %s through %s", json_get_reading(report, "score"),
                                json_get_text(report, "rate_unit") ?: "",
                                json_get_text(report, "backend") ?: "");

        tell(supervisor, LOG_INFO, "is done: ", score);
        tunings_keep(&supervisor->tunings, subject_of(booking), report);
    } else {
        note_failure(supervisor, message);
    }
    if (client && errand_ended_in(booking->errand, "wrong"))
        verdict_note_wrong(&supervisor->host.services, client, outcome);
    booking_clear(booking);
}

void tuning_interrupt(struct supervisor *supervisor, const char *why)
{
    struct booking *booking = &supervisor->booking;

    if (!booking->errand) {
        booking_clear(booking);
        return;
    }
    /* At once, because a shutdown does not wait for the worker. */
    if (!booking->errand->outcome)
        tunings_note_interruption(&supervisor->tunings, subject_of(booking));
    errand_end(booking->errand, "interrupted", why);
}

static void move_on(struct supervisor *supervisor, const struct launch *client, uint64_t now_usec)
{
    struct booking *booking = &supervisor->booking;

    if (booking->phase == BOOKING_DRAINING &&
        (now_usec >= booking->deadline_usec ||
         !booking_has_kernels(booking, &supervisor->places))) {
        booking->phase = BOOKING_CLEARING;
        booking->deadline_usec = now_usec + CLEARING_USEC;
    }
    if (booking->phase != BOOKING_CLEARING)
        return;
    if (!booking_has_rivals(booking, &supervisor->places)) {
        start(supervisor, client);
    } else if (now_usec >= booking->deadline_usec) {
        tunings_note_attempt(&supervisor->tunings, subject_of(booking), booking->version);
        note_failure(supervisor, "a task would not let go of the card");
        booking_clear(booking);
    }
}

static void follow_cpus(struct booking *booking, const struct cpuset *cpus)
{
    if (!booking->errand || !booking->errand->task || cpuset_equal(cpus, &booking->cpus))
        return;
    booking->cpus = *cpus;
    task_set_limits(booking->errand->task, &(struct task_limits){.cpus = *cpus});
}

void tuning_steer(struct supervisor *supervisor, uint64_t now_usec)
{
    struct booking *booking = &supervisor->booking;
    struct cpuset cpus = {0};

    if (booking->phase == BOOKING_NONE)
        book_next(supervisor, now_usec);
    if (booking->phase == BOOKING_NONE || booking->borrower)
        return;

    const struct launch *client = find_client(supervisor, &cpus);
    const char *objection =
        client ? find_objection(supervisor, client->gpu) : "the card no longer has that work";
    /* A reload or a restart thaws a task to stop it, which would spoil the timings. */
    if (!objection && booking->errand && booking_has_rivals(booking, &supervisor->places))
        objection = "another task on the card was woken";

    if (objection) {
        tuning_interrupt(supervisor, objection);
    } else {
        move_on(supervisor, client, now_usec);
        follow_cpus(booking, &cpus);
    }
    if (booking->errand && !booking->errand->task)
        finish(supervisor, client);
}

void tuning_pass_on_power(struct supervisor *supervisor)
{
    const struct booking *booking = &supervisor->booking;
    struct pci_address gpu;

    if (!booking->errand || pci_parse(booking->device, &gpu, NULL) < 0)
        return;

    double watts = monitor_gpu_readings(supervisor->cards.monitor, gpu).power_w;
    errand_send(booking->errand,
                json_pack("{s:s, s:o}", "type", "power", "watts", json_reading(watts)));
}
