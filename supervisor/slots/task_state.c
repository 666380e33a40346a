/* The slot machine. */
#include "supervisor/slots/task_state.h"

static enum slot_action enter(struct slot *slot, enum slot_state state, uint64_t now_usec,
                              uint64_t wait_usec, enum slot_action action)
{
    slot->state = state;
    slot->since_usec = now_usec;
    slot->cooling_since_usec = 0;
    slot->is_looking |= slot_is_resting(slot);
    slot->deadline_usec = usec_add(now_usec, wait_usec);
    return action;
}

static enum slot_action rest(struct slot *slot, enum slot_state state, uint64_t now_usec)
{
    return enter(slot, state, now_usec, USEC_NEVER, ACTION_NONE);
}

static void arm_watchdog(struct slot *slot, const struct watch_rules *rules)
{
    uint64_t limit_usec = slot->advanced ? rules->stall_timeout_usec : rules->start_timeout_usec;

    slot->deadline_usec = usec_add(slot->quiet_from_usec, limit_usec);
}

static enum slot_action start(struct slot *slot, const struct watch_rules *rules, uint64_t now_usec)
{
    slot->starts++;
    slot->started_usec = now_usec;
    slot->quiet_from_usec = now_usec;
    slot->advanced = false;
    slot->is_unfinished = true;
    return enter(slot, SLOT_STARTING, now_usec, rules->start_timeout_usec, ACTION_START);
}

static enum slot_action stop(struct slot *slot, const struct watch_rules *rules,
                             enum slot_outcome outcome, uint64_t now_usec)
{
    slot->outcome = outcome;
    return enter(slot, SLOT_STOPPING, now_usec, rules->stop_timeout_usec, ACTION_SIGNAL);
}

static enum slot_action kill_task(struct slot *slot, uint64_t now_usec)
{
    return enter(slot, SLOT_KILLING, now_usec, KILL_WAIT_USEC, ACTION_KILL);
}

static enum slot_action after_exit(struct slot *slot, const struct watch_rules *rules,
                                   enum slot_outcome outcome, uint64_t now_usec)
{
    slot->outcome = outcome;
    return slot->stops_what_is_left ? stop(slot, rules, outcome, now_usec)
                                    : kill_task(slot, now_usec);
}

static uint64_t backoff_usec(unsigned failures)
{
    return MIN(BACKOFF_MIN_USEC << MIN(failures - 1, 20), BACKOFF_MAX_USEC);
}

static enum slot_action after_failure(struct slot *slot, const struct watch_rules *rules,
                                      uint64_t now_usec)
{
    slot->failures++;
    if (rules->restart == RESTART_NEVER)
        return rest(slot, SLOT_QUARANTINED, now_usec);
    if (rules->max_failures > 0 && slot->failures >= rules->max_failures)
        return enter(slot, SLOT_QUARANTINED, now_usec, QUARANTINE_USEC, ACTION_NONE);
    return enter(slot, SLOT_BACKOFF, now_usec, backoff_usec(slot->failures), ACTION_NONE);
}

static enum slot_action after_task(struct slot *slot, const struct watch_rules *rules,
                                   uint64_t now_usec)
{
    slot->is_unfinished &= slot->outcome == OUTCOME_ASKED;
    switch (slot->outcome) {
    case OUTCOME_ASKED:
        return rest(slot, SLOT_READY, now_usec);
    case OUTCOME_SUCCESS:
        slot->failures = 0;
        slot->is_looking = false;
        return rest(slot, rules->restart == RESTART_ALWAYS ? SLOT_READY : SLOT_DONE, now_usec);
    case OUTCOME_OUT_OF_WORK:
        slot->failures = 0;
        return enter(slot, SLOT_IDLE, now_usec, rules->idle_retry_usec, ACTION_NONE);
    case OUTCOME_CRASHED:
    case OUTCOME_TOO_SHORT:
    case OUTCOME_NO_FIRST_PROGRESS:
    case OUTCOME_STALLED:
        break;
    }
    return after_failure(slot, rules, now_usec);
}

static enum slot_outcome judge_success(const struct slot *slot, const struct watch_rules *rules,
                                       uint64_t now_usec)
{
    bool too_short = now_usec - slot->started_usec < rules->min_runtime_usec;

    return rules->restart == RESTART_ALWAYS && too_short ? OUTCOME_TOO_SHORT : OUTCOME_SUCCESS;
}

static void advance(struct slot *slot, const struct watch_rules *rules, uint64_t now_usec)
{
    slot->advanced = true;
    if (rules->progress || now_usec - slot->started_usec >= LOOK_USEC)
        slot->is_looking = false;
    if (now_usec - slot->started_usec >= PROVEN_USEC)
        slot->failures = 0;
    /* What a frozen task wrote before it froze may arrive after. */
    slot->quiet_from_usec = slot->state == SLOT_FROZEN ? slot->since_usec : now_usec;
    if (slot->state != SLOT_FROZEN)
        arm_watchdog(slot, rules);
}

/* Starting, running or frozen. */
static enum slot_action step_alive(struct slot *slot, const struct watch_rules *rules,
                                   enum slot_event event, uint64_t now_usec)
{
    switch (event) {
    case EVENT_STARTED:
        if (slot->state == SLOT_STARTING)
            slot->state = SLOT_RUNNING;
        return ACTION_NONE;
    case EVENT_ADVANCED:
        advance(slot, rules, now_usec);
        return ACTION_NONE;
    case EVENT_WORK_DONE:
        slot->failures = 0;
        advance(slot, rules, now_usec);
        slot->is_unfinished = !slot->draining;
        return slot->draining ? stop(slot, rules, OUTCOME_ASKED, now_usec) : ACTION_NONE;
    case EVENT_OUT_OF_WORK:
        return stop(slot, rules, OUTCOME_OUT_OF_WORK, now_usec);
    case EVENT_FAULT:
        return stop(slot, rules, OUTCOME_CRASHED, now_usec);
    case EVENT_SUCCEEDED:
        return after_exit(slot, rules, judge_success(slot, rules, now_usec), now_usec);
    case EVENT_FAILED:
        return after_exit(slot, rules, OUTCOME_CRASHED, now_usec);
    case EVENT_YIELDED:
        slot->outcome = OUTCOME_ASKED;
        return kill_task(slot, now_usec);
    case EVENT_GONE:
        slot->outcome = OUTCOME_CRASHED;
        return after_task(slot, rules, now_usec);
    case EVENT_DEADLINE:
        return stop(slot, rules, slot->advanced ? OUTCOME_STALLED : OUTCOME_NO_FIRST_PROGRESS,
                    now_usec);
    case EVENT_RETRY:
        return ACTION_NONE;
    case EVENT_RESTART:
        return stop(slot, rules, OUTCOME_ASKED, now_usec);
    }
    return ACTION_NONE;
}

enum slot_action slot_step(struct slot *slot, const struct watch_rules *rules,
                           enum slot_event event, uint64_t now_usec)
{
    bool is_order = event == EVENT_RETRY || event == EVENT_RESTART;

    if (event == EVENT_DEADLINE && now_usec < slot->deadline_usec)
        return ACTION_NONE;
    if (is_order)
        slot->failures = 0;

    switch (slot->state) {
    case SLOT_READY:
        return ACTION_NONE;
    case SLOT_BACKOFF:
    case SLOT_QUARANTINED:
    case SLOT_IDLE:
        return is_order || event == EVENT_DEADLINE ? rest(slot, SLOT_READY, now_usec) : ACTION_NONE;
    case SLOT_DONE:
        return event == EVENT_RESTART ? rest(slot, SLOT_READY, now_usec) : ACTION_NONE;
    case SLOT_STARTING:
    case SLOT_RUNNING:
    case SLOT_FROZEN:
        return step_alive(slot, rules, event, now_usec);
    case SLOT_STOPPING:

        if (event == EVENT_DEADLINE)
            return kill_task(slot, now_usec);
        break;
    case SLOT_KILLING:
        /* A process stuck in the driver outlives SIGKILL and still holds its GPU. */
        if (event == EVENT_DEADLINE)
            return rest(slot, SLOT_STUCK, now_usec);
        break;
    case SLOT_STUCK:
        break;
    }
    return event == EVENT_GONE ? after_task(slot, rules, now_usec) : ACTION_NONE;
}

/* With no task. A failure's wait runs its course whatever work there is. */
static void follow_supply(struct slot *slot, enum slot_supply supply, uint64_t now_usec)
{
    bool is_waiting_out = slot->state == SLOT_BACKOFF || slot->state == SLOT_QUARANTINED;

    if (supply == SUPPLY_FINISHED)
        rest(slot, SLOT_DONE, now_usec);
    else if (supply != SUPPLY_UNKNOWN && !is_waiting_out)
        rest(slot, supply == SUPPLY_READY ? SLOT_READY : SLOT_IDLE, now_usec);
    if (supply == SUPPLY_READY && slot->state == SLOT_READY && slot->failures == 0)
        slot->is_looking = false;
}

static enum slot_action thaw(struct slot *slot, const struct watch_rules *rules, uint64_t now_usec)
{
    uint64_t paused_usec = now_usec - slot->since_usec;

    slot->started_usec += paused_usec;
    slot->quiet_from_usec += paused_usec;
    rest(slot, SLOT_RUNNING, now_usec);
    arm_watchdog(slot, rules);
    return ACTION_THAW;
}

enum slot_action slot_steer(struct slot *slot, const struct watch_rules *rules, enum slot_want want,
                            enum slot_supply supply, uint64_t now_usec)
{
    slot->draining = want == WANT_DRAIN;
    if (!slot_has_task(slot))
        follow_supply(slot, supply, now_usec);

    switch (slot->state) {
    case SLOT_READY:
        return want == WANT_RUN ? start(slot, rules, now_usec) : ACTION_NONE;
    case SLOT_STARTING:
        break;
    case SLOT_RUNNING:
        if (want == WANT_PAUSE)
            return enter(slot, SLOT_FROZEN, now_usec, USEC_NEVER, ACTION_FREEZE);
        /* A reload may have changed the limits. */
        arm_watchdog(slot, rules);
        break;
    case SLOT_FROZEN:
        if (want < WANT_PAUSE)
            return thaw(slot, rules, now_usec);
        break;
    case SLOT_BACKOFF:
    case SLOT_QUARANTINED:
    case SLOT_IDLE:
    case SLOT_DONE:
    case SLOT_STOPPING:
    case SLOT_KILLING:
    case SLOT_STUCK:
        return ACTION_NONE;
    }
    return want == WANT_STOP ? stop(slot, rules, OUTCOME_ASKED, now_usec) : ACTION_NONE;
}

enum slot_action slot_follow_heat(struct slot *slot, bool is_hot, uint64_t patience_usec,
                                  uint64_t now_usec)
{
    bool was_cooling = slot->cooling_since_usec != 0;
    bool must_cool = is_hot && now_usec >= slot->since_usec + HOT_STOP_USEC;

    if (slot->state != SLOT_STOPPING || (!must_cool && !was_cooling))
        return ACTION_NONE;
    if (!must_cool) {
        slot->cooling_since_usec = 0;
        slot->deadline_usec = usec_add(now_usec, slot->stop_left_usec);
        return ACTION_THAW;
    }
    if (!was_cooling) {
        slot->cooling_since_usec = now_usec;
        slot->stop_left_usec = slot->deadline_usec - MIN(now_usec, slot->deadline_usec);
    }
    slot->deadline_usec =
        MIN(was_cooling ? slot->deadline_usec : USEC_NEVER, usec_add(now_usec, patience_usec));
    return was_cooling ? ACTION_NONE : ACTION_FREEZE;
}

void slot_recall(struct slot *slot, enum slot_outcome outcome, const struct watch_rules *rules,
                 uint64_t now_usec)
{
    slot->outcome = outcome;
    after_task(slot, rules, now_usec);
}

void slot_skip(struct slot *slot, uint64_t frozen_usec, uint64_t now_usec)
{
    if (slot->state != SLOT_STARTING && slot->state != SLOT_RUNNING && slot->state != SLOT_STOPPING)
        return;
    slot->started_usec = MIN(slot->started_usec + frozen_usec, now_usec);
    slot->quiet_from_usec = MIN(slot->quiet_from_usec + frozen_usec, now_usec);
    slot->deadline_usec = usec_add(slot->deadline_usec, frozen_usec);
}

bool slot_has_task(const struct slot *slot)
{
    return slot->state >= SLOT_STARTING;
}

bool slot_is_resting(const struct slot *slot)
{
    return slot->state == SLOT_IDLE || slot->state == SLOT_QUARANTINED || slot->state == SLOT_DONE;
}
