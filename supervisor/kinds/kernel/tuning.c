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

static struct tuning_subject subject_of(const struct reservation *reservation)
{
    return (struct tuning_subject){reservation->device, reservation->kernel, reservation->backend};
}

static uint64_t budget_usec(const struct supervisor *supervisor)
{
    const struct profile *profile = supervisor->config.profile;

    return profile && !monitor_rig(supervisor->cards.monitor)->simulated ? profile->tune_time_usec
                                                                         : 0;
}

static bool is_under_orders(const struct supervisor *supervisor, const struct slot *slot)
{
    const json_t *orders = settings_get(supervisor->settings, SETTING_ORDERS);
    struct gpu_target gpu_name;
    struct order_names names =
        slot_names(slot, slot->borrower.main ? &slot->borrower : &slot->owner, &gpu_name);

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
    for (size_t i = 0; i < supervisor->slots.count; i++) {
        const struct slot *slot = supervisor->slots.items[i];

        if (slot->has_gpu && pci_equal(slot->gpu, gpu) && is_under_orders(supervisor, slot))
            return "its work was paused or drained";
    }
    return NULL;
}

static bool wants_tuning(const struct supervisor *supervisor, const struct instance *instance)
{
    if (!instance || !instance->launch->has_gpu || !instance->runner->untuned_version ||
        instance->state.phase != TASK_RUNNING || !instance->state.advanced)
        return false;

    const struct launch *launch = instance->launch;
    struct pci_text gpu = pci_text(launch->gpu);
    struct tuning_subject subject = {gpu.text, launch->kernel->name, launch->backend};

    return !text_same(launch->backend, "cpu") &&
           tunings_may_attempt(&supervisor->tunings, subject, instance->runner->untuned_version) &&
           !find_objection(supervisor, launch->gpu);
}

static void book_next(struct supervisor *supervisor, uint64_t now_usec)
{
    struct reservation *reservation = &supervisor->reservation;

    for (size_t i = 0; i < 2 * supervisor->slots.count; i++) {
        const struct slot *slot = supervisor->slots.items[i / 2];
        const struct instance *instance = i % 2 ? slot->borrower.main : slot->owner.main;

        if (!wants_tuning(supervisor, instance))
            continue;
        reservation_begin(reservation, pci_text(slot->gpu).text, RESERVATION_DRAINING,
                          now_usec + DRAIN_USEC);
        text_replace(&reservation->kernel, instance->launch->kernel->name);
        text_replace(&reservation->backend, instance->launch->backend);
        text_replace(&reservation->version, instance->runner->untuned_version);
        return;
    }
}

static bool gains(const struct reservation *reservation, const struct instance *instance)
{
    return instance && instance->launch->kernel && instance->state.phase != TASK_DONE &&
           text_equal(instance->launch->kernel->name, reservation->kernel) &&
           text_same(instance->launch->backend, reservation->backend);
}

/* A launch of the plan in force that the tuning is for, or NULL. `cpus` gets those of all such. */
static const struct launch *find_client(const struct supervisor *supervisor, struct cpuset *cpus)
{
    const struct reservation *reservation = &supervisor->reservation;
    const struct launch *found = NULL;

    for (size_t i = 0; i < 2 * supervisor->slots.count; i++) {
        const struct slot *slot = supervisor->slots.items[i / 2];
        const struct instance *instance = i % 2 ? slot->borrower.main : slot->owner.main;

        if (!reservation_covers(reservation, slot) || slot->waiting ||
            !gains(reservation, instance))
            continue;
        found = instance->launch;
        cpuset_unite(cpus, &found->limits.cpus);
    }
    return found;
}

static void tell(struct supervisor *supervisor, int priority, const char *what, const char *detail)
{
    const struct reservation *reservation = &supervisor->reservation;
    CLEANUP(freep) char *subject = xasprintf("gpu:%s", reservation->device);

    event_log_add(&supervisor->event_log, priority, subject, "tuning for %s %s%s",
                  reservation->kernel, what, detail);
}

static void start(struct supervisor *supervisor, const struct launch *client)
{
    struct reservation *reservation = &supervisor->reservation;
    CLEANUP(strv_freep) char **words = NULL;

    strv_add(&words, "tune");
    strv_add(&words, reservation->kernel);
    strv_take(&words, xasprintf("--backend=%s", reservation->backend ?: "auto"));
    strv_take(&words, xasprintf("--gpu=%s", reservation->device));
    strv_take(&words, xasprintf("--seconds=%f", usec_to_seconds(budget_usec(supervisor))));

    struct one_shot_spec spec = {
        .name = "+tuning",
        .like = client,
        .words = words,
        .timeout_usec = 2 * budget_usec(supervisor) + OVERTIME_USEC,
        .changed = supervisor->host.handlers->changed,
        .userdata = supervisor,
    };
    tell(supervisor, LOG_INFO, "has begun", "");
    tunings_note_attempt(&supervisor->tunings, subject_of(reservation), reservation->version);
    reservation->phase = RESERVATION_IN_USE;
    reservation->one_shot = one_shot_start(&supervisor->host.context, &spec);
}

static void note_failure(struct supervisor *supervisor, const char *why)
{
    CLEANUP(freep) char *message = xasprintf("%.1000s", why);

    tell(supervisor, LOG_WARNING, "has failed, so work goes on as it was: ", message);
    tunings_note_failure(&supervisor->tunings, subject_of(&supervisor->reservation), message);
}

/* `client` may be NULL. */
static void finish(struct supervisor *supervisor, const struct launch *client)
{
    struct reservation *reservation = &supervisor->reservation;
    const json_t *outcome = reservation->one_shot->outcome;
    const json_t *report = json_object_get(outcome, "report");
    const char *message = json_get_text(outcome, "message") ?: "it gave no report";

    if (one_shot_ended_in(reservation->one_shot, "interrupted")) {
        tell(supervisor, LOG_INFO, "was stopped: ", message);
        tunings_note_interruption(&supervisor->tunings, subject_of(reservation));
    } else if (json_is_object(report)) {
        CLEANUP(freep)
        char *score = xasprintf("%.3g %s through %s", json_get_reading(report, "score"),
                                json_get_text(report, "rate_unit") ?: "",
                                json_get_text(report, "backend") ?: "");

        tell(supervisor, LOG_INFO, "is done: ", score);
        tunings_keep(&supervisor->tunings, subject_of(reservation), report);
    } else {
        note_failure(supervisor, message);
    }
    if (client && one_shot_ended_in(reservation->one_shot, "wrong"))
        verdict_note_wrong(&supervisor->host.context, client, outcome);
    reservation_clear(reservation);
}

void tuning_interrupt(struct supervisor *supervisor, const char *why)
{
    struct reservation *reservation = &supervisor->reservation;

    if (!reservation->one_shot) {
        reservation_clear(reservation);
        return;
    }
    /* At once, because a shutdown does not wait for the worker. */
    if (!reservation->one_shot->outcome)
        tunings_note_interruption(&supervisor->tunings, subject_of(reservation));
    one_shot_end(reservation->one_shot, "interrupted", why);
}

static void move_on(struct supervisor *supervisor, const struct launch *client, uint64_t now_usec)
{
    struct reservation *reservation = &supervisor->reservation;

    if (reservation->phase == RESERVATION_DRAINING &&
        (now_usec >= reservation->deadline_usec ||
         !reservation_has_kernels(reservation, &supervisor->slots))) {
        reservation->phase = RESERVATION_CLEARING;
        reservation->deadline_usec = now_usec + CLEARING_USEC;
    }
    if (reservation->phase != RESERVATION_CLEARING)
        return;
    if (!reservation_has_rivals(reservation, &supervisor->slots)) {
        start(supervisor, client);
    } else if (now_usec >= reservation->deadline_usec) {
        tunings_note_attempt(&supervisor->tunings, subject_of(reservation), reservation->version);
        note_failure(supervisor, "a task would not let go of the card");
        reservation_clear(reservation);
    }
}

static void follow_cpus(struct reservation *reservation, const struct cpuset *cpus)
{
    if (!reservation->one_shot || !reservation->one_shot->task ||
        cpuset_equal(cpus, &reservation->cpus))
        return;
    reservation->cpus = *cpus;
    task_set_limits(reservation->one_shot->task, &(struct task_limits){.cpus = *cpus});
}

void tuning_steer(struct supervisor *supervisor, uint64_t now_usec)
{
    struct reservation *reservation = &supervisor->reservation;
    struct cpuset cpus = {0};

    if (reservation->phase == RESERVATION_NONE)
        book_next(supervisor, now_usec);
    if (reservation->phase == RESERVATION_NONE || reservation->borrower)
        return;

    const struct launch *client = find_client(supervisor, &cpus);
    const char *objection =
        client ? find_objection(supervisor, client->gpu) : "the card no longer has that work";
    /* A reload or a restart thaws a task to stop it, which would spoil the timings. */
    if (!objection && reservation->one_shot &&
        reservation_has_rivals(reservation, &supervisor->slots))
        objection = "another task on the card was woken";

    if (objection) {
        tuning_interrupt(supervisor, objection);
    } else {
        move_on(supervisor, client, now_usec);
        follow_cpus(reservation, &cpus);
    }
    if (reservation->one_shot && !reservation->one_shot->task)
        finish(supervisor, client);
}

void tuning_pass_on_power(struct supervisor *supervisor)
{
    const struct reservation *reservation = &supervisor->reservation;
    struct pci_address gpu;

    if (!reservation->one_shot || pci_parse(reservation->device, &gpu, NULL) < 0)
        return;

    double watts = monitor_gpu_readings(supervisor->cards.monitor, gpu).power_w;
    one_shot_send(reservation->one_shot,
                  json_pack("{s:s, s:o}", "type", "power", "watts", json_reading(watts)));
}
