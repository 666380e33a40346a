/* Carrying out a slot machine's decisions. */
#include "supervisor/slots/instance.h"

#include <errno.h>

#include "lib/base/alloc.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "supervisor/slots/locks.h"
#include "supervisor/slots/reasons.h"

static void tell(struct tenant *tenant, int priority, const char *message)
{
    const struct launch *launch = tenant->launch;
    CLEANUP(freep) char *text = NULL;

    if (launch_is_borrowed(launch))
        text_append(&text, "%s: ", launch->job);
    text_append(&text, "%s%s", launch->is_companion ? "companion: " : "", message);
    if (priority == LOG_INFO && text_same(tenant->last_event, text))
        return;
    text_replace(&tenant->last_event, text);
    tenant->host->handlers->event(priority, launch->slot, text, tenant->host->userdata);
}

static void tell_state(struct tenant *tenant, int priority, uint64_t now_usec)
{
    CLEANUP(freep) char *reason = wording_reason(tenant, now_usec);

    tell(tenant, priority, reason);
}

static void give_verdict(struct tenant *tenant, bool is_good)
{
    if (tenant->has_run)
        tenant->host->handlers->verdict(tenant, is_good, tenant->host->userdata);
}

static void set_cause(struct tenant *tenant, const char *text)
{
    bool is_stall = tenant->slot.outcome == OUTCOME_STALLED ||
                    tenant->slot.outcome == OUTCOME_NO_FIRST_PROGRESS;
    CLEANUP(freep) char *locks = is_stall ? locks_find(tenant->launch) : NULL;

    free(tenant->cause);
    tenant->cause = wording_cause(tenant, text, locks);
    tenant->suspects_locks = locks != NULL;
    if (outcome_is_failure(tenant->slot.outcome))
        text_replace(&tenant->last_failure, tenant->cause);
}

static void note_end(struct tenant *tenant, uint64_t now_usec)
{
    const struct slot *slot = &tenant->slot;

    if (outcome_is_failure(slot->outcome)) {
        tell_state(tenant, slot->state == SLOT_QUARANTINED ? LOG_ERR : LOG_WARNING, now_usec);
        give_verdict(tenant, false);
    } else if (slot->outcome == OUTCOME_SUCCESS) {
        give_verdict(tenant, true);
    }
    if (slot->state == SLOT_DONE || (slot->state == SLOT_IDLE && !tenant->runner->type->supply))
        tell_state(tenant, LOG_INFO, now_usec);
}

static bool is_alive(enum slot_state state)
{
    return state == SLOT_STARTING || state == SLOT_RUNNING || state == SLOT_FROZEN;
}

/* Whether the move away from `before` ends a task that had no chance to finish what it was at. */
static bool was_cut_off(const struct tenant *tenant, const struct slot *before)
{
    const struct slot *slot = &tenant->slot;

    if (!tenant->has_run || !slot_has_task(before))
        return false;
    if (slot_has_task(slot))
        return before->state == SLOT_STOPPING && slot->state == SLOT_KILLING;
    return outcome_is_failure(slot->outcome) && slot->outcome != OUTCOME_TOO_SHORT;
}

static void step(struct tenant *tenant, enum slot_event event, const char *text, uint64_t now_usec);

static void start(struct tenant *tenant, uint64_t now_usec)
{
    CLEANUP(freep) char *error = NULL;

    tenant->has_run = false;
    tenant->has_stale_words = false;
    progress_reset(&tenant->runner->progress);

    int r = tenant->runner->type->start(tenant->runner, &error);
    tenant->is_haunted = r == -EBUSY;
    if (r == 0)
        return;

    CLEANUP(freep) char *how = xasprintf("could not start: %s", error);
    step(tenant, EVENT_GONE, how, now_usec);
}

static void act(struct tenant *tenant, enum slot_action action, const struct slot *before,
                uint64_t now_usec)
{
    struct runner *runner = tenant->runner;

    switch (action) {
    case ACTION_NONE:
        break;
    case ACTION_START:
        start(tenant, now_usec);
        break;
    case ACTION_SIGNAL:
        runner->type->stop(runner);
        break;
    case ACTION_KILL:
        runner->type->kill(runner);
        break;
    case ACTION_FREEZE:
        runner->type->set_frozen(runner, true);
        break;
    case ACTION_THAW:
        progress_skip(&runner->progress, now_usec - before->since_usec, now_usec);
        runner->type->set_frozen(runner, false);
        break;
    }
}

/* Everything that follows from the machine's move away from `before`. */
static void follow(struct tenant *tenant, const struct slot *before, enum slot_action action,
                   const char *text, uint64_t now_usec)
{
    enum slot_state state = tenant->slot.state;

    if (before->state == SLOT_RUNNING)
        tenant->running_usec += now_usec - MIN(tenant->counted_usec, now_usec);
    tenant->counted_usec = now_usec;
    if (state == before->state)
        return;

    if (is_alive(before->state) && !is_alive(state))
        set_cause(tenant, text);
    if (was_cut_off(tenant, before))
        tenant->cut_off_usec = now_usec;
    if (slot_has_task(before) && !slot_has_task(&tenant->slot))
        note_end(tenant, now_usec);
    if (state == SLOT_STUCK)
        tell_state(tenant, LOG_ERR, now_usec);
    tenant->host->handlers->changed(tenant->host->userdata);
    act(tenant, action, before, now_usec);
}

static void step(struct tenant *tenant, enum slot_event event, const char *text, uint64_t now_usec)
{
    struct slot before = tenant->slot;
    enum slot_action action = slot_step(&tenant->slot, &tenant->launch->rules, event, now_usec);

    follow(tenant, &before, action, text, now_usec);
}

static void on_report(enum slot_event event, const char *text, void *userdata)
{
    struct tenant *tenant = userdata;
    uint64_t now_usec = clock_now_usec();
    bool is_proven = event == EVENT_ADVANCED && now_usec - tenant->slot.started_usec >= PROVEN_USEC;

    tenant->has_run |= event == EVENT_STARTED;
    tenant->has_told_fault &= event != EVENT_ADVANCED;
    if (event == EVENT_WORK_DONE || is_proven) {
        text_replace(&tenant->last_event, NULL);
        give_verdict(tenant, true);
    }
    if (event == EVENT_GONE && tenant->runner->blames_unit)
        tenant->slot.failures = 0;
    step(tenant, event, text, now_usec);
}

static void on_supply_changed(void *userdata)
{
    struct tenant *tenant = userdata;

    tenant->host->handlers->changed(tenant->host->userdata);
}

static void on_warning(const char *message, void *userdata)
{
    tell(userdata, LOG_WARNING, message);
}

static void on_alert(const char *message, void *userdata)
{
    tell(userdata, LOG_ERR, message);
}

struct tenant *tenant_new(const struct tenant_host *host, struct launch *launch,
                          struct logbook *logbook)
{
    const struct runner_type *type = runner_type_of(launch->kind);
    struct tenant *tenant = NEW(struct tenant);

    logbook_set_secrets(logbook, host->services.secrets);
    tenant->host = host;
    tenant->launch = launch;
    tenant->slot = SLOT_INITIAL;
    tenant->slot.stops_what_is_left = type->stops_what_is_left;
    tenant->runner = xcalloc(1, type->size);
    *tenant->runner = (struct runner){
        .type = type,
        .services = &host->services,
        .launch = launch,
        .logbook = logbook,
        .report = on_report,
        .supply_changed = on_supply_changed,
        .warn = on_warning,
        .alert = on_alert,
        .userdata = tenant,
    };
    progress_reset(&tenant->runner->progress);
    return tenant;
}

static void order(struct tenant *tenant, enum slot_event event, const char *why, uint64_t now_usec)
{
    text_replace(&tenant->last_event, NULL);
    if (event == EVENT_RESTART && tenant->runner->type->renew)
        tenant->runner->type->renew(tenant->runner);
    step(tenant, event, why, now_usec);
}

void tenant_update(struct tenant *tenant, struct launch *launch)
{
    CLEANUP(launch_freep) struct launch *old = tenant->launch;

    tenant->has_stale_words |= !launch_same_task(old, launch);
    tenant->launch = launch;
    tenant->runner->launch = launch;
    tenant->runner->type->update(tenant->runner);

    /* A job that is waiting out its old rules deserves a try under the new. */
    if (!slot_has_task(&tenant->slot) && !launch_same_rules(old, launch))
        order(tenant, launch->rules.restart == RESTART_ALWAYS ? EVENT_RESTART : EVENT_RETRY, NULL,
              clock_now_usec());
}

bool tenant_is_idle_by_fault(const struct tenant *tenant)
{
    return tenant->slot.state == SLOT_IDLE && tenant->runner->lacks_work_by_fault;
}

static void tell_shortage(struct tenant *tenant, uint64_t now_usec)
{
    bool is_new_fault = tenant_is_idle_by_fault(tenant) && !tenant->has_told_fault;

    tenant->has_told_fault |= is_new_fault;
    if (!tenant->runner->awaits_work)
        tell_state(tenant, is_new_fault ? LOG_ERR : LOG_INFO, now_usec);
}

void tenant_steer(struct tenant *tenant, enum slot_want want, const char *why, uint64_t now_usec)
{
    struct runner *runner = tenant->runner;
    struct slot before = tenant->slot;
    enum slot_supply supply = SUPPLY_UNKNOWN;
    const char *shortage = NULL;

    if (runner->type->supply && !slot_has_task(&before))
        supply = runner->type->supply(runner, &shortage);

    enum slot_action action =
        slot_steer(&tenant->slot, &tenant->launch->rules, want, supply, now_usec);
    enum slot_state state = tenant->slot.state;

    if (shortage && (state == SLOT_IDLE || state == SLOT_DONE)) {
        text_replace(&tenant->cause, shortage);
        tell_shortage(tenant, now_usec);
    }
    follow(tenant, &before, action, why, now_usec);
}

enum slot_want tenant_heed(struct tenant *tenant, enum slot_want want)
{
    struct runner *runner = tenant->runner;

    return runner->type->heed ? runner->type->heed(runner, &tenant->slot, want) : want;
}

void tenant_check_supply(struct tenant *tenant, uint64_t now_usec)
{
    if (!slot_has_task(&tenant->slot))
        tenant_steer(tenant, WANT_STOP, NULL, now_usec);
}

void tenant_order(struct tenant *tenant, enum slot_event event, uint64_t now_usec)
{

    order(tenant, event, "restarting on command", now_usec);
}

void tenant_renew(struct tenant *tenant, const char *why, uint64_t now_usec)
{
    if (slot_has_task(&tenant->slot))
        order(tenant, EVENT_RESTART, why, now_usec);
}

void tenant_follow_heat(struct tenant *tenant, bool is_hot, uint64_t patience_usec,
                        uint64_t now_usec)
{
    enum slot_action action = slot_follow_heat(&tenant->slot, is_hot, patience_usec, now_usec);

    if (action != ACTION_NONE)
        tenant->runner->type->set_frozen(tenant->runner, action == ACTION_FREEZE);
}

void tenant_skip(struct tenant *tenant, uint64_t frozen_usec, uint64_t now_usec)
{
    slot_skip(&tenant->slot, frozen_usec, now_usec);
    if (tenant->slot.state != SLOT_RUNNING)
        return;
    progress_skip(&tenant->runner->progress, frozen_usec, now_usec);
    tenant->counted_usec = MIN(tenant->counted_usec + frozen_usec, now_usec);
}

enum run_state tenant_run_state(const struct tenant *tenant)
{
    const struct slot *slot = &tenant->slot;

    /* Where the supply is known, that says when a job is done. */
    if (slot->state == SLOT_DONE)
        return tenant->runner->type->supply ? RUN_NONE : RUN_DONE;
    if (slot->state == SLOT_QUARANTINED && slot->deadline_usec == USEC_NEVER && tenant->has_run)
        return RUN_FAILED;
    /* Its main process has ended well, and only what that left behind is still stopping. */
    if (slot->state >= SLOT_STOPPING && slot->outcome == OUTCOME_SUCCESS &&
        tenant->launch->rules.restart != RESTART_ALWAYS)
        return RUN_DONE;
    return slot->is_unfinished ? RUN_UNFINISHED : RUN_NONE;
}

void tenant_recall(struct tenant *tenant, enum run_state run, uint64_t now_usec)
{
    enum restart_rule restart = tenant->launch->rules.restart;

    tenant->slot.is_unfinished = run == RUN_UNFINISHED;
    if (run == RUN_DONE && restart != RESTART_ALWAYS) {
        slot_recall(&tenant->slot, OUTCOME_SUCCESS, &tenant->launch->rules, now_usec);
        tenant->cause =
            xasprintf("the task has finished before; \"crunchbox restart %s\" runs it again",
                      tenant->launch->slot);
    } else if (run == RUN_FAILED && restart == RESTART_NEVER) {
        slot_recall(&tenant->slot, OUTCOME_CRASHED, &tenant->launch->rules, now_usec);
        tenant->cause = xstrdup("the task has failed before");
        tenant->has_run = true;
    }
}

void tenant_abandon(struct tenant *tenant)
{
    tenant->slot.is_unfinished = false;
}

void tenant_tick(struct tenant *tenant, uint64_t now_usec)
{
    struct runner *runner = tenant->runner;

    if (tenant->slot.state == SLOT_RUNNING && runner->type->poll)
        runner->type->poll(runner, now_usec);
    /* What that reported has read the clock again. */
    step(tenant, EVENT_DEADLINE, NULL, MAX(now_usec, tenant->counted_usec));

    if (tenant->slot.state == SLOT_RUNNING && usage_is_due(&tenant->usage, tenant->running_usec)) {
        struct usage_totals totals = {.running_usec = tenant->running_usec};

        runner->type->measure(runner, &totals);
        usage_add(&tenant->usage, totals);
    }
}

void tenant_clear_locks(struct tenant *tenant, bool may_be_held)
{
    CLEANUP(freep) char *names = may_be_held ? NULL : locks_remove(tenant->launch);

    tenant->suspects_locks = false;
    if (names) {
        CLEANUP(freep) char *message = xasprintf("removed the stale lock %s", names);

        tell(tenant, LOG_INFO, message);
    }
}

bool tenant_is_advancing(const struct tenant *tenant, uint64_t now_usec)
{
    return tenant->slot.state == SLOT_RUNNING && tenant->slot.advanced &&
           progress_is_fresh(&tenant->runner->progress, now_usec);
}

void tenant_free(struct tenant *tenant)
{
    if (!tenant)
        return;
    tenant->runner->type->clear(tenant->runner);
    free(tenant->runner);
    launch_free(tenant->launch);
    free(tenant->cause);
    free(tenant->last_failure);
    free(tenant->last_event);
    free(tenant);
}
