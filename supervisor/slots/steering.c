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

static struct hold hold_by_rig(const struct steering *steering, const struct place *place)
{
    const struct card *card = place->has_gpu ? cards_find(steering->cards, place->gpu) : NULL;

    if (steering->is_stopping)
        return (struct hold){WANT_STOP, "stopping", xstrdup("the rig is shutting down")};
    if (place->waiting)
        return (struct hold){place->is_squeezed_out ? WANT_PAUSE : WANT_STOP, "waiting",
                             xstrdup(place->waiting)};
    if (place->has_gpu && !card)
        return (struct hold){WANT_STOP, "waiting", xstrdup("its card is gone; mend the profile")};
    if (!card && place->wrong_answer)
        return (struct hold){WANT_STOP, "quarantined", xstrdup(place->wrong_answer)};
    if (card && card_state(card) != CARD_OK)
        return hold_by_card(card);
    if (cards_too_hot(steering->cards, card))
        return (struct hold){WANT_PAUSE, "paused", cards_cpu_reason(steering->cards)};
    return (struct hold){0};
}

static void update_hold(const struct steering *steering, struct place *place,
                        struct occupant *occupant)
{
    struct gpu_target gpu_name;
    struct order_names names = place_names(place, occupant, &gpu_name);
    enum slot_want ordered = orders_want(steering->orders, &names);

    continuity_prepare(steering->continuity, occupant, steering->now_usec);
    occupant->ordered = ordered;
    free(occupant->hold.reason);
    occupant->hold = hold_by_rig(steering, place);
    if (occupant->hold.want != WANT_STOP && occupant->record.directory_absence) {
        free(occupant->hold.reason);
        occupant->hold =
            (struct hold){WANT_STOP, "waiting", xstrdup(occupant->record.directory_absence)};
    }
    place->is_benching = occupant->hold.want == WANT_RUN && ordered == WANT_RUN &&
                         booking_covers(steering->booking, place);
    if (occupant->hold.want == WANT_RUN)
        occupant->hold = booking_hold(steering->booking, place, occupant->main->launch);
    if (ordered == WANT_RUN || ordered < occupant->hold.want)
        return;

    const struct slot *slot = &occupant->main->slot;
    const char *word = slot_has_task(slot) ? "draining" : "drained";
    free(occupant->hold.reason);
    occupant->hold = (struct hold){
        ordered,
        "paused",
        xasprintf("%s on command; \"crunchbox resume %s\" lets it go on",
                  ordered == WANT_PAUSE ? "paused" : word, place->id),
    };
}

/* A task of an earlier plan that still has this launch's slot, card or directory. */
static const struct tenant *find_blocker(const struct places *places, const struct launch *launch)
{
    for (size_t i = 0; i < places->count; i++) {
        for (size_t j = 0; j < places->items[i]->n_leaving; j++) {
            const struct launch *other = places->items[i]->leaving[j]->launch;

            if (text_equal(other->slot, launch->slot) ||
                text_equal(other->directory, launch->directory) ||
                (other->has_gpu && launch->has_gpu && pci_equal(other->gpu, launch->gpu)))
                return places->items[i]->leaving[j];
        }
    }
    return NULL;
}

static bool directory_is_in_use(const struct places *places, const char *directory)
{
    for (size_t i = 0; i < places->count; i++) {
        PLACE_FOREACH_TENANT(tenant, places->items[i]) {
            if (slot_has_task(&tenant->slot) && text_equal(tenant->launch->directory, directory))
                return true;
        }
    }
    return false;
}

static bool is_about_to_start(const struct tenant *tenant, enum slot_want want)
{
    return want == WANT_RUN && tenant->slot.state == SLOT_READY;
}

static void hold_for(struct occupant *occupant, const struct tenant *blocker)
{
    bool is_stuck = blocker->slot.state == SLOT_STUCK;

    free(occupant->hold.reason);
    occupant->hold.state = is_stuck ? "waiting" : "starting";
    occupant->hold.reason =
        xasprintf(is_stuck ? "a stuck task of %s still holds its card or folder; reboot needed"
                           : "waiting for an earlier task of %s to stop",
                  blocker->launch->slot);
}

/* A drain lets work end, so work that a stop of ours has cut short must first go on. */
static enum slot_want finish_before_drain(const struct occupant *occupant, enum slot_want want)
{
    const struct tenant *main = occupant->main;
    bool is_cut_short = main->slot.is_unfinished && main->slot.state == SLOT_READY;

    if (want == WANT_DRAIN && occupant->ordered == WANT_DRAIN && is_cut_short &&
        !main->runner->type->drains_by_itself)
        return WANT_RUN;
    return want;
}

/* `why` explains a stop. */
static void steer_occupant(const struct steering *steering, struct occupant *occupant,
                           enum slot_want want, const char *why)
{
    struct tenant *main = occupant->main;
    struct tenant *companion = occupant->companion;
    bool wants_companion = want != WANT_STOP && main->slot.state != SLOT_DONE;
    const char *objection = attendants_objection(steering->attendants, main->launch);
    const struct tenant *blocker =
        is_about_to_start(main, want) ? find_blocker(steering->places, main->launch) : NULL;

    if (blocker) {
        hold_for(occupant, blocker);
        want = WANT_STOP;
    }
    if (objection && want != WANT_STOP) {
        if (!occupant->hold.reason)
            occupant->hold = (struct hold){WANT_RUN, "starting", xstrdup(objection)};
        want = WANT_STOP;
        why = objection;
    }
    if (is_about_to_start(main, want) && main->launch->locks) {
        /* A lock is known to be stale only once the companion, which may hold it, has stopped. */
        if (main->suspects_locks && companion && slot_has_task(&companion->slot)) {
            wants_companion = false;
            want = WANT_STOP;
        } else {
            tenant_clear_locks(main,
                               directory_is_in_use(steering->places, main->launch->directory));
        }
    }
    tenant_steer(main, want, why, steering->now_usec);
    continuity_note(steering->continuity, occupant, occupant->ordered != WANT_RUN);

    if (!companion)
        return;
    if (is_about_to_start(companion, WANT_RUN) &&
        (blocker || find_blocker(steering->places, companion->launch)))
        wants_companion = false;
    tenant_steer(companion, wants_companion ? WANT_RUN : WANT_STOP, why, steering->now_usec);
}

static void tell_of_lending(const struct steering *steering, struct place *place)
{
    const struct slot *owner = &place->owner.main->slot;
    bool is_lent = slot_has_task(&place->borrower.main->slot);
    /* A look for work that finds none is no end to the loan. */
    bool is_back = !is_lent && slot_has_task(owner) && !owner->is_looking && owner->advanced &&
                   steering->now_usec - owner->started_usec > 10 * USEC_PER_SEC;

    if (is_lent && !place->is_lent)
        journal_add(steering->journal, LOG_INFO, place->id, "lent to %s",
                    place->borrower.main->launch->job);
    if (is_back && place->is_lent)
        journal_add(steering->journal, LOG_INFO, place->id, "back with %s", place->job);
    place->is_lent = is_lent || (place->is_lent && !is_back);
}

static void steer_with_fallback(const struct steering *steering, struct place *place)
{
    struct occupant *owner = &place->owner;
    struct occupant *borrower = &place->borrower;

    update_hold(steering, place, borrower);
    tenant_check_supply(borrower->main, steering->now_usec);

    struct loan loan = {
        .owner = &owner->main->slot,
        .borrower = &borrower->main->slot,
        .owner_want = finish_before_drain(owner, owner->hold.want),
        .borrower_want = borrower->hold.want,
        .has_gpu = place->has_gpu,
    };
    steer_occupant(steering, owner, lending_owner_want(&loan), owner->hold.reason);

    enum slot_want want = lending_borrower_want(&loan);
    if (want == WANT_STOP && loan.borrower_want != WANT_STOP)
        tenant_abandon(borrower->main);
    steer_occupant(steering, borrower,
                   tenant_heed(borrower->main, finish_before_drain(borrower, want)),
                   loan.borrower_want == WANT_STOP ? borrower->hold.reason
                                                   : "giving the slot back to its own job");
    tell_of_lending(steering, place);
}

static void steer_place(const struct steering *steering, struct place *place)
{
    struct hold *hold = &place->owner.hold;

    update_hold(steering, place, &place->owner);
    if (tenant_heed(place->owner.main, hold->want) == WANT_RUN) {
        free(hold->reason);
        *hold = (struct hold){0};
    }
    tenant_check_supply(place->owner.main, steering->now_usec);
    if (place->borrower.main)
        steer_with_fallback(steering, place);
    else
        steer_occupant(steering, &place->owner, finish_before_drain(&place->owner, hold->want),
                       hold->reason);
}

static bool is_hot(const struct cards *cards, const struct launch *launch)
{
    const struct card *card = launch->has_gpu ? cards_find(cards, launch->gpu) : NULL;

    return launch->has_gpu && !card ? cards->cpu_heat.is_critical : cards_too_hot(cards, card);
}

static void keep_stops_cool(const struct steering *steering, const struct place *place)
{
    PLACE_FOREACH_TENANT(tenant, place) {
        if (tenant->slot.state == SLOT_STOPPING && !tenant->launch->is_companion)
            tenant_follow_heat(tenant, is_hot(steering->cards, tenant->launch),
                               steering->is_stopping ? LAST_COOLING_USEC : USEC_NEVER,
                               steering->now_usec);
    }
}

static void dismiss(const struct steering *steering, struct tenant *tenant)
{
    if (tenant->slot.state == SLOT_RUNNING || tenant->slot.state == SLOT_FROZEN)
        journal_add(steering->journal, LOG_INFO, tenant->launch->slot,
                    "stopping %s%s: the plan has changed",
                    tenant->launch->is_companion ? "the companion of " : "", tenant->launch->job);
    tenant_steer(tenant, WANT_STOP, "the plan has changed", steering->now_usec);
}

void steering_run(const struct steering *steering)
{
    struct places *places = steering->places;

    places_sweep(places);
    for (size_t i = 0; i < places->count; i++) {
        struct place *place = places->items[i];

        for (size_t j = 0; j < place->n_leaving; j++)
            dismiss(steering, place->leaving[j]);
        if (place->owner.main)
            steer_place(steering, place);
        keep_stops_cool(steering, place);
    }
    continuity_save(steering->continuity);
}

void steering_welcome_cards(struct places *places, struct cards *cards, uint64_t now_usec)
{
    for (size_t i = 0; i < places->count; i++) {
        struct place *place = places->items[i];
        struct card *card = place->has_gpu ? cards_find(cards, place->gpu) : NULL;

        if (card && card->trust.is_quarantined && place->has_new_terms && !card->has_moved)
            trust_restore(&card->trust);
        place->has_new_terms = false;
        if (!card || !card->has_returned)
            continue;
        PLACE_FOREACH_TENANT(tenant, place)
            tenant_order(tenant, EVENT_RETRY, now_usec);
    }
    for (size_t i = 0; i < cards->count; i++)
        cards->items[i].has_returned = false;
}
