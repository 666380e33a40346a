/* Wanted state. */
#include "supervisor/slots/steering.h"

#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "supervisor/slots/lending.h"

/* At shutdown, how long a task waits for its card to cool before it is killed unsaved. */
#define LAST_COOLING_USEC USEC_PER_MIN

static struct hold hold_by_card(const struct card *card)
{
    switch (card_state(card)) {
    case CARD_OK:
        break;
    case CARD_HOT:
        return (struct hold){WANT_PAUSE, "paused", card_reason(card)};
    case CARD_LOST:
    case CARD_DISABLED:
        return (struct hold){WANT_STOP, "waiting", card_reason(card)};
    case CARD_QUARANTINED:
        return (struct hold){WANT_STOP, "quarantined", card_reason(card)};
    }
    return (struct hold){0};
}

static struct hold hold_by_rig(const struct steering *steering, const struct slot *slot)
{
    const struct card *card = slot->has_gpu ? cards_find(steering->cards, slot->gpu) : NULL;

    if (steering->is_stopping)
        return (struct hold){WANT_STOP, "stopping", xstrdup("the rig is shutting down")};
    if (slot->waiting)
        return (struct hold){slot->is_squeezed_out ? WANT_PAUSE : WANT_STOP, "waiting",
                             xstrdup(slot->waiting)};
    if (slot->has_gpu && !card)
        return (struct hold){WANT_STOP, "waiting", xstrdup("its card is gone; mend the profile")};
    if (!card && slot->wrong_answer)
        return (struct hold){WANT_STOP, "quarantined", xstrdup(slot->wrong_answer)};
    if (card && card_state(card) != CARD_OK)
        return hold_by_card(card);
    if (cards_too_hot(steering->cards, card))
        return (struct hold){WANT_PAUSE, "paused", cards_cpu_reason(steering->cards)};
    return (struct hold){0};
}

static void update_hold(const struct steering *steering, struct slot *slot, struct slot_job *job)
{
    struct gpu_target gpu_name;
    struct order_names names = slot_names(slot, job, &gpu_name);
    enum want ordered = orders_want(steering->orders, &names);

    continuity_prepare(steering->continuity, job, steering->now_usec);
    job->ordered = ordered;
    free(job->hold.reason);
    job->hold = hold_by_rig(steering, slot);
    if (job->hold.want != WANT_STOP && job->record.directory_absence) {
        free(job->hold.reason);
        job->hold = (struct hold){WANT_STOP, "waiting", xstrdup(job->record.directory_absence)};
    }
    slot->is_benching = job->hold.want == WANT_RUN && ordered == WANT_RUN &&
                        reservation_covers(steering->reservation, slot);
    if (job->hold.want == WANT_RUN)
        job->hold = reservation_hold(steering->reservation, slot, job->main->launch);
    if (ordered == WANT_RUN || ordered < job->hold.want)
        return;

    const struct task_state *state = &job->main->state;
    const char *word = task_exists(state) ? "draining" : "drained";
    free(job->hold.reason);
    job->hold = (struct hold){
        ordered,
        "paused",
        xasprintf("%s on command; \"crunchbox resume %s\" lets it go on",
                  ordered == WANT_PAUSE ? "paused" : word, slot->id),
    };
}

/* A task of an earlier plan that still has this launch's slot, card or directory. */
static const struct instance *find_blocker(const struct slots *slots, const struct launch *launch)
{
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

static bool is_about_to_start(const struct instance *instance, enum want want)
{
    return want == WANT_RUN && instance->state.phase == TASK_READY;
}

static void hold_for(struct slot_job *job, const struct instance *blocker)
{
    bool is_stuck = blocker->state.phase == TASK_STUCK;

    free(job->hold.reason);
    job->hold.state = is_stuck ? "waiting" : "starting";
    job->hold.reason =
        xasprintf(is_stuck ? "a stuck task of %s still holds its card or folder; reboot needed"
                           : "waiting for an earlier task of %s to stop",
                  blocker->launch->slot);
}

/* A drain lets work end, so work that a stop of ours has cut short must first go on. */
static enum want finish_before_drain(const struct slot_job *job, enum want want)
{
    const struct instance *main = job->main;
    bool is_cut_short = main->state.is_unfinished && main->state.phase == TASK_READY;

    if (want == WANT_DRAIN && job->ordered == WANT_DRAIN && is_cut_short &&
        !main->runner->type->drains_by_itself)
        return WANT_RUN;
    return want;
}

/* `why` explains a stop. */
static void steer_slot_job(const struct steering *steering, struct slot_job *job, enum want want,
                           const char *why)
{
    struct instance *main = job->main;
    struct instance *companion = job->companion;
    bool wants_companion = want != WANT_STOP && main->state.phase != TASK_DONE;
    const char *objection = services_objection(steering->services, main->launch);
    const struct instance *blocker =
        is_about_to_start(main, want) ? find_blocker(steering->slots, main->launch) : NULL;

    if (blocker) {
        hold_for(job, blocker);
        want = WANT_STOP;
    }
    if (objection && want != WANT_STOP) {
        if (!job->hold.reason)
            job->hold = (struct hold){WANT_RUN, "starting", xstrdup(objection)};
        want = WANT_STOP;
        why = objection;
    }
    if (is_about_to_start(main, want) && main->launch->locks) {
        /* A lock is known to be stale only once the companion, which may hold it, has stopped. */
        if (main->suspects_locks && companion && task_exists(&companion->state)) {
            wants_companion = false;
            want = WANT_STOP;
        } else {
            instance_clear_locks(main,
                                 directory_is_in_use(steering->slots, main->launch->directory));
        }
    }
    instance_steer(main, want, why, steering->now_usec);
    continuity_note(steering->continuity, job, job->ordered != WANT_RUN);

    if (!companion)
        return;
    if (is_about_to_start(companion, WANT_RUN) &&
        (blocker || find_blocker(steering->slots, companion->launch)))
        wants_companion = false;
    instance_steer(companion, wants_companion ? WANT_RUN : WANT_STOP, why, steering->now_usec);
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

static void steer_with_fallback(const struct steering *steering, struct slot *slot)
{
    struct slot_job *owner = &slot->owner;
    struct slot_job *borrower = &slot->borrower;

    update_hold(steering, slot, borrower);
    instance_check_supply(borrower->main, steering->now_usec);

    struct loan loan = {
        .owner = &owner->main->state,
        .borrower = &borrower->main->state,
        .owner_want = finish_before_drain(owner, owner->hold.want),
        .borrower_want = borrower->hold.want,
        .has_gpu = slot->has_gpu,
    };
    steer_slot_job(steering, owner, lending_owner_want(&loan), owner->hold.reason);

    enum want want = lending_borrower_want(&loan);
    if (want == WANT_STOP && loan.borrower_want != WANT_STOP)
        instance_abandon(borrower->main);
    steer_slot_job(steering, borrower,
                   instance_heed(borrower->main, finish_before_drain(borrower, want)),
                   loan.borrower_want == WANT_STOP ? borrower->hold.reason
                                                   : "giving the slot back to its own job");
    tell_of_lending(steering, slot);
}

static void steer_slot(const struct steering *steering, struct slot *slot)
{
    struct hold *hold = &slot->owner.hold;

    update_hold(steering, slot, &slot->owner);
    if (instance_heed(slot->owner.main, hold->want) == WANT_RUN) {
        free(hold->reason);
        *hold = (struct hold){0};
    }
    instance_check_supply(slot->owner.main, steering->now_usec);
    if (slot->borrower.main)
        steer_with_fallback(steering, slot);
    else
        steer_slot_job(steering, &slot->owner, finish_before_drain(&slot->owner, hold->want),
                       hold->reason);
}

static bool is_hot(const struct cards *cards, const struct launch *launch)
{
    const struct card *card = launch->has_gpu ? cards_find(cards, launch->gpu) : NULL;

    return launch->has_gpu && !card ? cards->cpu_heat.is_critical : cards_too_hot(cards, card);
}

static void keep_stops_cool(const struct steering *steering, const struct slot *slot)
{
    SLOT_FOREACH_INSTANCE(instance, slot) {
        if (instance->state.phase == TASK_STOPPING && !instance->launch->is_companion)
            instance_follow_heat(instance, is_hot(steering->cards, instance->launch),
                                 steering->is_stopping ? LAST_COOLING_USEC : USEC_NEVER,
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

void steering_welcome_cards(struct slots *slots, struct cards *cards, uint64_t now_usec)
{
    for (size_t i = 0; i < slots->count; i++) {
        struct slot *slot = slots->items[i];
        struct card *card = slot->has_gpu ? cards_find(cards, slot->gpu) : NULL;

        if (card && card->trust.is_quarantined && slot->has_new_terms && !card->has_moved)
            trust_restore(&card->trust);
        slot->has_new_terms = false;
        if (!card || !card->has_returned)
            continue;
        SLOT_FOREACH_INSTANCE(instance, slot)
            instance_order(instance, EVENT_RETRY, now_usec);
    }
    for (size_t i = 0; i < cards->count; i++)
        cards->items[i].has_returned = false;
}
