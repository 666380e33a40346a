/* Slots in the status document. */
#include "supervisor/health/slot_status.h"

#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "supervisor/slots/reasons.h"

struct view {
    const struct tenant *tenant;
    const struct hold *hold; /* NULL for a task that is leaving. */
    bool is_lent;
};

bool view_is_lent(const struct place *place)
{
    const struct tenant *borrower = place->borrower.main;

    /* It stands still while the slot's own job looks for work. */
    if (borrower && borrower->slot.state == SLOT_FROZEN && slot_has_task(&place->owner.main->slot))
        return false;
    return borrower &&
           (slot_has_task(&borrower->slot) ||
            (slot_is_resting(&place->owner.main->slot) && !slot_is_resting(&borrower->slot)));
}

static struct view view_of(const struct place *place)
{
    for (size_t i = 0; i < place->n_leaving; i++) {
        const struct launch *launch = place->leaving[i]->launch;

        if (!launch->is_companion && slot_has_task(&place->leaving[i]->slot))
            return (struct view){place->leaving[i], NULL, !text_equal(launch->job, place->job)};
    }
    if (!place->owner.main)
        return (struct view){place->leaving[0], NULL, false};
    if (view_is_lent(place))
        return (struct view){place->borrower.main, &place->borrower.hold, true};
    return (struct view){place->owner.main, &place->owner.hold, false};
}

/* Whether what holds the slot back says more than its own state does. */
static bool shows_hold(struct view view)
{
    const struct slot *slot = &view.tenant->slot;

    if (!view.hold || !view.hold->state)
        return false;
    return slot->state == SLOT_FROZEN || (!slot_has_task(slot) && slot->state != SLOT_DONE);
}

static const char *state_name(enum slot_state state)
{
    switch (state) {
    case SLOT_READY:
    case SLOT_STARTING:
        break;
    case SLOT_BACKOFF:
        return "backoff";
    case SLOT_QUARANTINED:
        return "quarantined";
    case SLOT_IDLE:
        return "idle";
    case SLOT_DONE:
        return "done";
    case SLOT_RUNNING:
        return "running";
    case SLOT_FROZEN:
        return "paused";
    case SLOT_STOPPING:
    case SLOT_KILLING:
        return "stopping";
    case SLOT_STUCK:
        return "stuck";
    }
    return "starting";
}

static void add_aside(char **reason, const char *who, const struct tenant *tenant,
                      uint64_t now_usec)
{
    CLEANUP(freep) char *theirs = wording_reason(tenant, now_usec);

    if (theirs)
        text_append(reason, "%s%s %s: %s", *reason ? ". " : "", who, tenant->launch->job, theirs);
}

static char *reason_of(const struct place *place, struct view view, uint64_t now_usec)
{
    const struct slot *slot = &view.tenant->slot;
    bool is_draining = slot->state == SLOT_RUNNING && view.hold && view.hold->reason;
    char *reason = shows_hold(view) || is_draining ? xstrdup(view.hold->reason)
                                                   : wording_reason(view.tenant, now_usec);

    if (!reason && slot->state == SLOT_FROZEN)
        reason = xstrdup("making way for the slot's other job");
    if (!reason && slot->state != SLOT_RUNNING)
        reason = xstrdup("its next task is about to start");
    if (!view.hold)
        return reason;
    if (view.is_lent)
        add_aside(&reason, "Lent by", place->owner.main, now_usec);
    else if (place->borrower.main && slot_is_resting(slot) && !shows_hold(view))
        add_aside(&reason, "Its fallback", place->borrower.main, now_usec);
    return reason;
}

static json_t *companion_to_json(const struct tenant *companion, uint64_t now_usec)
{
    CLEANUP(json_decrefp) json_t *all = json_object();
    CLEANUP(freep) char *reason = wording_reason(companion, now_usec);
    bool is_held = companion->slot.state == SLOT_READY;

    wording_describe(companion, all, now_usec);
    return json_pack("{s:s, s:o, s:O, s:O}", "state",
                     is_held ? "waiting" : state_name(companion->slot.state), "reason",
                     json_text(reason), "pid", json_object_get(all, "pid"), "restarts",
                     json_object_get(all, "restarts"));
}

static const struct tenant *companion_of(const struct place *place, struct view view)
{
    return view.is_lent ? place->borrower.companion : place->owner.companion;
}

json_t *view_to_json(const struct place *place, uint64_t now_usec)
{
    struct view view = view_of(place);
    const struct tenant *companion = companion_of(place, view);
    const struct launch *launch = view.tenant->launch;
    const char *state = shows_hold(view) ? view.hold->state : state_name(view.tenant->slot.state);
    CLEANUP(freep) char *reason = reason_of(place, view, now_usec);
    json_t *slot = json_copy(place->planned);

    json_object_set_new(slot, "state", json_string(view.tenant->is_haunted ? "stuck" : state));
    json_object_set_new(slot, "reason", json_text(reason));
    json_object_set_new(slot, "benching", json_boolean(place->is_benching));
    json_object_set_new(slot, "lent_to", json_text(view.is_lent ? launch->job : NULL));
    json_object_set_new(slot, "owner_state",
                        json_text(view.is_lent && place->owner.main
                                      ? state_name(place->owner.main->slot.state)
                                      : NULL));
    json_object_set_new(
        slot, "idle_by_fault",
        json_boolean(place->owner.main && tenant_is_idle_by_fault(place->owner.main)));
    /* A task that is leaving is still where the plan before put it. */
    if (!view.hold) {
        json_object_set_new(slot, "gpu",
                            json_text(launch->has_gpu ? pci_text(launch->gpu).text : NULL));
        json_object_set_new(slot, "cpus", json_cpus(&launch->limits.cpus));
    }
    wording_describe(view.tenant, slot, now_usec);
    json_object_set_new(slot, "companion",
                        companion ? companion_to_json(companion, now_usec) : json_null());
    return slot;
}

json_t *view_to_readings(const struct place *place, uint64_t now_usec)
{
    struct view view = view_of(place);
    const struct launch *launch = view.tenant->launch;
    json_t *slot = json_pack("{s:s, s:s, s:s*, s:s*}", "job", place->job, "state",
                             state_name(view.tenant->slot.state), "gpu",
                             launch->has_gpu ? pci_text(launch->gpu).text : NULL, "lent_to",
                             view.is_lent ? launch->job : NULL);

    if (tenant_is_advancing(view.tenant, now_usec))
        wording_describe_pace(view.tenant, slot, now_usec);
    return slot;
}

bool view_is_healthy(const struct place *place, uint64_t now_usec)
{
    struct view view = view_of(place);
    const struct tenant *companion = companion_of(place, view);

    if (!view.hold || place->owner.main->slot.state == SLOT_QUARANTINED)
        return false;
    if (tenant_is_idle_by_fault(place->owner.main) ||
        (companion && companion->slot.state == SLOT_BACKOFF))
        return false;
    return view_outlook(place) == OUTLOOK_DONE || tenant_is_advancing(view.tenant, now_usec);
}

enum view_outlook view_outlook(const struct place *place)
{
    struct view view = view_of(place);
    const struct slot *slot = &view.tenant->slot;
    const struct tenant *borrower = place->borrower.main;

    if (slot->state == SLOT_DONE)
        return borrower && borrower->slot.state == SLOT_QUARANTINED ? OUTLOOK_NO_WORK
                                                                    : OUTLOOK_DONE;
    if (slot_is_resting(slot) || slot->state == SLOT_STUCK)
        return OUTLOOK_NO_WORK;
    if (shows_hold(view) &&
        (view.hold->want == WANT_STOP || text_equal(view.hold->state, "waiting")))
        return OUTLOOK_NO_WORK;
    return OUTLOOK_WORKING;
}
