/* Slots in the status document. */
#include "supervisor/health/slot_status.h"

#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "supervisor/slots/reasons.h"

struct view {
    const struct instance *instance;
    const struct hold *hold; /* NULL for a task that is leaving. */
    bool is_lent;
};

bool slot_status_is_lent(const struct slot *slot)
{
    const struct instance *borrower = slot->borrower.main;

    /* It stands still while the slot's own job looks for work. */
    if (borrower && borrower->state.phase == TASK_FROZEN && task_exists(&slot->owner.main->state))
        return false;
    return borrower &&
           (task_exists(&borrower->state) ||
            (task_is_resting(&slot->owner.main->state) && !task_is_resting(&borrower->state)));
}

static struct view view_of(const struct slot *slot)
{
    for (size_t i = 0; i < slot->n_leaving; i++) {
        const struct launch *launch = slot->leaving[i]->launch;

        if (!launch->is_companion && task_exists(&slot->leaving[i]->state))
            return (struct view){slot->leaving[i], NULL, !text_equal(launch->job, slot->job)};
    }
    if (!slot->owner.main)
        return (struct view){slot->leaving[0], NULL, false};
    if (slot_status_is_lent(slot))
        return (struct view){slot->borrower.main, &slot->borrower.hold, true};
    return (struct view){slot->owner.main, &slot->owner.hold, false};
}

/* Whether what holds the slot back says more than its own state does. */
static bool shows_hold(struct view view)
{
    const struct task_state *state = &view.instance->state;

    if (!view.hold || !view.hold->reason)
        return false;
    return state->phase == TASK_FROZEN || (!task_exists(state) && state->phase != TASK_DONE);
}

static enum slot_state state_of(enum task_phase phase)
{
    switch (phase) {
    case TASK_READY:
    case TASK_STARTING:
        break;
    case TASK_BACKOFF:
        return SLOT_BACKOFF;
    case TASK_QUARANTINED:
        return SLOT_QUARANTINED;
    case TASK_IDLE:
        return SLOT_IDLE;
    case TASK_DONE:
        return SLOT_DONE;
    case TASK_RUNNING:
        return SLOT_RUNNING;
    case TASK_FROZEN:
        return SLOT_PAUSED;
    case TASK_STOPPING:
    case TASK_KILLING:
        return SLOT_STOPPING;
    case TASK_STUCK:
        return SLOT_STUCK;
    }
    return SLOT_STARTING;
}

static const char *const state_names[] = {
    [SLOT_STARTING] = "starting", [SLOT_RUNNING] = "running",         [SLOT_STOPPING] = "stopping",
    [SLOT_PAUSED] = "paused",     [SLOT_WAITING] = "waiting",         [SLOT_IDLE] = "idle",
    [SLOT_BACKOFF] = "backoff",   [SLOT_QUARANTINED] = "quarantined", [SLOT_STUCK] = "stuck",
    [SLOT_DONE] = "done",
};

static const char *state_name(enum task_phase phase)
{
    return state_names[state_of(phase)];
}

static void add_aside(char **reason, const char *who, const struct instance *instance,
                      uint64_t now_usec)
{
    CLEANUP(freep) char *theirs = reasons_reason(instance, now_usec);

    if (theirs)
        text_append(reason, "%s%s %s: %s", *reason ? ". " : "", who, instance->launch->job, theirs);
}

static char *reason_of(const struct slot *slot, struct view view, uint64_t now_usec)
{
    const struct task_state *state = &view.instance->state;
    bool is_draining = state->phase == TASK_RUNNING && view.hold && view.hold->reason;
    char *reason = shows_hold(view) || is_draining ? xstrdup(view.hold->reason)
                                                   : reasons_reason(view.instance, now_usec);

    if (!reason && state->phase == TASK_FROZEN)
        reason = xstrdup("making way for the slot's other job");
    if (!reason && state->phase != TASK_RUNNING)
        reason = xstrdup("its next task is about to start");
    if (!view.hold)
        return reason;
    if (view.is_lent)
        add_aside(&reason, "Lent by", slot->owner.main, now_usec);
    else if (slot->borrower.main && task_is_resting(state) && !shows_hold(view))
        add_aside(&reason, "Its fallback", slot->borrower.main, now_usec);
    return reason;
}

static json_t *companion_to_json(const struct instance *companion, uint64_t now_usec)
{
    CLEANUP(json_decrefp) json_t *all = json_object();
    CLEANUP(freep) char *reason = reasons_reason(companion, now_usec);
    bool is_held = companion->state.phase == TASK_READY;

    reasons_describe(companion, all, now_usec);
    return json_pack("{s:s, s:o, s:O, s:O}", "state",
                     is_held ? "waiting" : state_name(companion->state.phase), "reason",
                     json_text(reason), "pid", json_object_get(all, "pid"), "restarts",
                     json_object_get(all, "restarts"));
}

static const struct instance *companion_of(const struct slot *slot, struct view view)
{
    return view.is_lent ? slot->borrower.companion : slot->owner.companion;
}

json_t *slot_status_to_json(const struct slot *slot, uint64_t now_usec)
{
    struct view view = view_of(slot);
    const struct instance *companion = companion_of(slot, view);
    const struct launch *launch = view.instance->launch;
    const char *state =
        shows_hold(view) ? state_names[view.hold->state] : state_name(view.instance->state.phase);
    CLEANUP(freep) char *reason = reason_of(slot, view, now_usec);
    json_t *status = json_copy(slot->planned);

    json_object_set_new(status, "state",
                        json_string(view.instance->has_stuck_predecessor ? "stuck" : state));
    json_object_set_new(status, "reason", json_text(reason));
    json_object_set_new(status, "benching", json_boolean(slot->is_benching));
    json_object_set_new(status, "lent_to", json_text(view.is_lent ? launch->job : NULL));
    json_object_set_new(status, "owner_state",
                        json_text(view.is_lent && slot->owner.main
                                      ? state_name(slot->owner.main->state.phase)
                                      : NULL));
    json_object_set_new(
        status, "idle_by_fault",
        json_boolean(slot->owner.main && instance_is_idle_by_fault(slot->owner.main)));
    /* A task that is leaving is still where the plan before put it. */
    if (!view.hold) {
        json_object_set_new(status, "gpu",
                            json_text(launch->has_gpu ? pci_text(launch->gpu).text : NULL));
        json_object_set_new(status, "cpus", json_cpus(&launch->limits.cpus));
    }
    reasons_describe(view.instance, status, now_usec);
    json_object_set_new(status, "companion",
                        companion ? companion_to_json(companion, now_usec) : json_null());
    return status;
}

json_t *slot_status_to_readings(const struct slot *slot, uint64_t now_usec)
{
    struct view view = view_of(slot);
    const struct launch *launch = view.instance->launch;
    json_t *status = json_pack("{s:s, s:s, s:s*, s:s*}", "job", slot->job, "state",
                               state_name(view.instance->state.phase), "gpu",
                               launch->has_gpu ? pci_text(launch->gpu).text : NULL, "lent_to",
                               view.is_lent ? launch->job : NULL);

    if (instance_is_advancing(view.instance, now_usec))
        reasons_describe_pace(view.instance, status, now_usec);
    return status;
}

bool slot_status_is_healthy(const struct slot *slot, uint64_t now_usec)
{
    struct view view = view_of(slot);
    const struct instance *companion = companion_of(slot, view);

    if (!view.hold || slot->owner.main->state.phase == TASK_QUARANTINED)
        return false;
    if (instance_is_idle_by_fault(slot->owner.main) ||
        (companion && companion->state.phase == TASK_BACKOFF))
        return false;
    return slot_status_outlook(slot) == OUTLOOK_DONE ||
           instance_is_advancing(view.instance, now_usec);
}

enum slot_status_outlook slot_status_outlook(const struct slot *slot)
{
    struct view view = view_of(slot);
    const struct task_state *state = &view.instance->state;
    const struct instance *borrower = slot->borrower.main;

    if (state->phase == TASK_DONE)
        return borrower && borrower->state.phase == TASK_QUARANTINED ? OUTLOOK_NO_WORK
                                                                     : OUTLOOK_DONE;
    if (task_is_resting(state) || state->phase == TASK_STUCK)
        return OUTLOOK_NO_WORK;
    if (shows_hold(view) && (view.hold->state != SLOT_STARTING &&
                             (view.hold->want == WANT_STOP || view.hold->state == SLOT_WAITING)))
        return OUTLOOK_NO_WORK;
    return OUTLOOK_WORKING;
}
