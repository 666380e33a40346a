/* Gathers the facts for holds.h, lending.h and wishes.h, and carries out what those decide. */
#include "supervisor/slots/steering.h"

#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "supervisor/slots/lending.h"
#include "supervisor/slots/wishes.h"

/* At shutdown, how long a task waits for its card to cool before it is killed unsaved. */
#define LAST_COOLING_USEC USEC_PER_MIN

static void show_hold(struct slot_job *job, struct hold hold)
{
    text_replace(&job->reason, hold.reason);
    job->hold = hold;
    job->hold.reason = job->reason;
}

static void show_order(const struct slot *slot, struct slot_job *job, struct hold hold)
{
    const char *word = hold.want == WANT_PAUSE          ? "paused"
                       : task_exists(&job->main->state) ? "draining"
                                                        : "drained";
    CLEANUP(freep) char *reason =
        xasprintf("%s on command; \"crunchbox resume %s\" lets it go on", word, slot->id);

    hold.reason = reason;
    show_hold(job, hold);
}

static struct holds find_holds(const struct steering *steering, struct slot *slot,
                               struct slot_job *job)
{
    continuity_prepare(steering->continuity, job, steering->now_usec);

    struct holds holds = slot_holds(slot, job, steering->holds);
    struct hold strongest = holds_strongest(&holds, HOLD_BIT(HOLD_SERVICE));
    if (strongest.cause == HOLD_ORDER)
        show_order(slot, job, strongest);
    else
        show_hold(job, strongest);
    slot->is_benching = (holds.causes & ~HOLD_BIT(HOLD_SERVICE)) == HOLD_BIT(HOLD_TUNING);
    return holds;
}

/* A task of an earlier plan that still has this launch's slot, card or directory. */
static const struct instance *find_predecessor(const struct slots *slots,
                                               const struct instance *instance)
{
    if (!instance || instance->state.phase != TASK_READY)
        return NULL;

    const struct launch *launch = instance->launch;
    for (size_t i = 0; i < slots->count; i++) {
        for (size_t j = 0; j < slots->items[i]->n_leaving; j++) {
            const struct launch *other = slots->items[i]->leaving[j]->launch;

            if (text_equal(other->slot, launch->slot) ||
                text_equal(other->directory, launch->directory) ||
                (other->has_gpu && launch->has_gpu && pci_equal(other->gpu, launch->gpu)))
                return slots->items[i]->leaving[j];
        }
    }
    return NULL;
}

static bool directory_is_in_use(const struct slots *slots, const char *directory)
{
    for (size_t i = 0; i < slots->count; i++) {
        SLOT_FOREACH_INSTANCE(instance, slots->items[i]) {
            if (task_exists(&instance->state) && text_equal(instance->launch->directory, directory))
                return true;
        }
    }
    return false;
}

static void show_predecessor(struct slot_job *job, const struct instance *predecessor)
{
    bool is_stuck = predecessor->state.phase == TASK_STUCK;
    CLEANUP(freep) char *reason =
        xasprintf(is_stuck ? "a stuck task of %s still holds its card or folder; reboot needed"
                           : "waiting for an earlier task of %s to stop",
                  predecessor->launch->slot);

    show_hold(job,
              (struct hold){HOLD_PLAN, WANT_STOP, is_stuck ? SLOT_WAITING : SLOT_STARTING, reason});
}

static enum want finish_first(const struct slot_job *job, const struct holds *holds, enum want want)
{
    if (job->main->runner->type->drains_by_itself)
        return want;
    return wishes_finish_first(want, holds->by_cause[HOLD_ORDER].want, &job->main->state);
}

/* `why` explains a stop that is not for a hold. */
static void steer_job(const struct steering *steering, struct slot_job *job,
                      const struct holds *holds, enum want want, const char *why)
{
    struct instance *main = job->main;
    struct hold service = holds->by_cause[HOLD_SERVICE];
    const struct instance *predecessor =
        want == WANT_RUN ? find_predecessor(steering->slots, main) : NULL;
    struct wishes wishes = wishes_of(&(struct job_facts){
        .main = &main->state,
        .companion = job->companion ? &job->companion->state : NULL,
        .want = want,
        .awaits_service = service.want == WANT_STOP,
        .has_predecessor = predecessor != NULL,
        .companion_has_predecessor =
            want != WANT_STOP && find_predecessor(steering->slots, job->companion),
        .suspects_companion = main->suspects_locks,
    });

    if (predecessor)
        show_predecessor(job, predecessor);
    else if (service.want == WANT_STOP && want != WANT_STOP && !job->hold.reason)
        show_hold(job, service);
    if (job->hold.want == WANT_STOP)
        why = job->hold.reason;
    else if (service.want == WANT_STOP && want != WANT_STOP)
        why = service.reason;

    if (wishes.main == WANT_RUN && main->state.phase == TASK_READY && main->launch->locks)
        instance_clear_locks(main, directory_is_in_use(steering->slots, main->launch->directory));
    instance_steer(main, wishes.main, why, steering->now_usec);
    continuity_note(steering->continuity, job, holds->causes & HOLD_BIT(HOLD_ORDER));
    if (job->companion)
        instance_steer(job->companion, wishes.companion, why, steering->now_usec);
}

static void tell_of_lending(const struct steering *steering, struct slot *slot)
{
    const struct task_state *owner = &slot->owner.main->state;
    bool is_lent = task_exists(&slot->borrower.main->state);
    /* A look for work that finds none is no end to the loan. */
    bool is_back = !is_lent && task_exists(owner) && !owner->is_looking && owner->advanced &&
                   steering->now_usec - owner->started_usec > 10 * USEC_PER_SEC;

    if (is_lent && !slot->is_lent)
        event_log_add(steering->event_log, LOG_INFO, slot->id, "lent to %s",
                      slot->borrower.main->launch->job);
    if (is_back && slot->is_lent)
        event_log_add(steering->event_log, LOG_INFO, slot->id, "back with %s", slot->job);
    slot->is_lent = is_lent || (slot->is_lent && !is_back);
}

static void steer_with_fallback(const struct steering *steering, struct slot *slot,
                                const struct holds *owner_holds)
{
    struct slot_job *owner = &slot->owner;
    struct slot_job *borrower = &slot->borrower;
    struct holds holds = find_holds(steering, slot, borrower);

    instance_check_supply(borrower->main, steering->now_usec);

    struct loan loan = {
        .owner = &owner->main->state,
        .borrower = &borrower->main->state,
        .owner_want = finish_first(owner, owner_holds, owner->hold.want),
        .borrower_want = borrower->hold.want,
        .has_gpu = slot->has_gpu,
    };
    steer_job(steering, owner, owner_holds, lending_owner_want(&loan), owner->hold.reason);

    enum want want = lending_borrower_want(&loan);
    if (want == WANT_STOP && loan.borrower_want != WANT_STOP)
        instance_abandon(borrower->main);
    steer_job(steering, borrower, &holds,
              instance_heed(borrower->main, finish_first(borrower, &holds, want)),
              "giving the slot back to its own job");
    tell_of_lending(steering, slot);
}

static void steer_slot(const struct steering *steering, struct slot *slot)
{
    struct slot_job *owner = &slot->owner;
    struct holds holds = find_holds(steering, slot, owner);

    if (instance_heed(owner->main, owner->hold.want) == WANT_RUN)
        show_hold(owner, (struct hold){.want = WANT_RUN});
    instance_check_supply(owner->main, steering->now_usec);
    if (slot->borrower.main)
        steer_with_fallback(steering, slot, &holds);
    else
        steer_job(steering, owner, &holds, finish_first(owner, &holds, owner->hold.want), NULL);
}

static void keep_stops_cool(const struct steering *steering, const struct slot *slot)
{
    SLOT_FOREACH_INSTANCE(instance, slot) {
        const struct launch *launch = instance->launch;

        if (instance->state.phase != TASK_STOPPING || launch->is_companion)
            continue;

        unsigned causes = holds_on(steering->holds, launch->has_gpu ? &launch->gpu : NULL).causes;
        instance_follow_heat(instance, causes & HOLD_BIT(HOLD_HEAT),
                             causes & HOLD_BIT(HOLD_SHUTDOWN) ? LAST_COOLING_USEC : USEC_NEVER,
                             steering->now_usec);
    }
}

static void dismiss(const struct steering *steering, struct instance *instance)
{
    if (instance->state.phase == TASK_RUNNING || instance->state.phase == TASK_FROZEN)
        event_log_add(steering->event_log, LOG_INFO, instance->launch->slot,
                      "stopping %s%s: the plan has changed",
                      instance->launch->is_companion ? "the companion of " : "",
                      instance->launch->job);
    instance_steer(instance, WANT_STOP, "the plan has changed", steering->now_usec);
}

void steering_run(const struct steering *steering)
{
    struct slots *slots = steering->slots;

    slots_sweep(slots);
    for (size_t i = 0; i < slots->count; i++) {
        struct slot *slot = slots->items[i];

        for (size_t j = 0; j < slot->n_leaving; j++)
            dismiss(steering, slot->leaving[j]);
        if (slot->owner.main)
            steer_slot(steering, slot);
        keep_stops_cool(steering, slot);
    }
    continuity_save(steering->continuity);
}
