/* One job in one slot: a slot machine joined to a runner, and the words for what happens to them.
 */
#pragma once

#include "supervisor/slots/runner.h"
#include "supervisor/store/runs.h"

struct tenant;

/* None may free the tenant. */
struct tenant_handlers {
    /* It should be steered again soon, and so perhaps should others. */
    void (*changed)(void *userdata);
    void (*event)(int priority, const char *subject, const char *message, void *userdata);
    /* A task that really ran has failed, or work has gone well. */
    void (*verdict)(const struct tenant *tenant, bool is_good, void *userdata);
};

/* It outlives its tenants. */
struct tenant_host {
    struct runner_services services;
    const struct tenant_handlers *handlers;
    void *userdata;
};

/* Others read it. Only tenant.c changes it. */
struct tenant {
    const struct tenant_host *host;
    struct launch *launch;
    struct slot slot;
    struct runner *runner;
    struct usage usage;
    uint64_t running_usec;
    uint64_t counted_usec; /* When that was last brought up to date. */
    uint64_t cut_off_usec; /* When a task last failed or had to be killed, or 0. */
    bool has_run;          /* This task's program was executed. */
    char *cause;           /* Why the task is ending, or the last one did. */
    char *last_failure;
    char *last_event;    /* So that news which keeps recurring is told once. */
    bool has_told_fault; /* The one by which it lacks work. */
    bool suspects_locks;
    bool has_stale_words; /* Its task was told of other cpus than it has now. */

    bool is_haunted; /* A task of an earlier supervisor has outlived SIGKILL in this slot. */
};

/* Takes `launch`, whose companion is not its concern. `logbook` is borrowed for good. */
struct tenant *tenant_new(const struct tenant_host *host, struct launch *launch,
                          struct logbook *logbook);

/* Takes a launch for the same task. */
void tenant_update(struct tenant *tenant, struct launch *launch);

/* Tells the runner what is wanted, and returns what to steer by: a drain may first need to run. */
enum slot_want tenant_heed(struct tenant *tenant, enum slot_want want);

/* Brings a tenant with no task in line with the work that there is, and starts nothing. */
void tenant_check_supply(struct tenant *tenant, uint64_t now_usec);

/* `why` explains a stop that this brings about. */
void tenant_steer(struct tenant *tenant, enum slot_want want, const char *why, uint64_t now_usec);

/* EVENT_RETRY or EVENT_RESTART. */
void tenant_order(struct tenant *tenant, enum slot_event event, uint64_t now_usec);

/* Replaces its task, if it has one, for a reason of our own. */
void tenant_renew(struct tenant *tenant, const char *why, uint64_t now_usec);

/* As slot_follow_heat() and slot_skip(). */
void tenant_follow_heat(struct tenant *tenant, bool is_hot, uint64_t patience_usec,
                        uint64_t now_usec);
void tenant_skip(struct tenant *tenant, uint64_t frozen_usec, uint64_t now_usec);

/* What a later supervisor would need to know of it, and telling that to a new tenant. */
enum run_state tenant_run_state(const struct tenant *tenant);
void tenant_recall(struct tenant *tenant, enum run_state run, uint64_t now_usec);

/* Its unfinished work is no longer for a drain to finish. */
void tenant_abandon(struct tenant *tenant);

/* Looks for progress, measures, and then acts on a deadline that has passed. */
void tenant_tick(struct tenant *tenant, uint64_t now_usec);

/* Call before a start. Removes lock files, unless some live process may hold them. */
void tenant_clear_locks(struct tenant *tenant, bool may_be_held);

bool tenant_is_advancing(const struct tenant *tenant, uint64_t now_usec);

/* Whether it is out of work for a reason that only the owner can mend. */
bool tenant_is_idle_by_fault(const struct tenant *tenant);

/* Kills any task. */
void tenant_free(struct tenant *tenant);
