/*
 * The one task that all of a BOINC job's slots share: crunchbox-boinc with its client, confined to
 * the union of their cards and cpus. It starts when a slot first wants work, and outlasts their
 * tasks, so that results are uploaded and idle slots hear of new work.
 */
#pragma once

#include "supervisor/slots/runner.h"
#include "supervisor/slots/service.h"

struct station;

/*
 * Makes the keeper of all of a rig's, and puts it in `services`. At shutdown it asks every client
 * to quit. The arguments are borrowed for good.
 */
struct attendant *
stations_new(struct runner_services *services, char *const *rig_name, const bool *cpu_is_hot,
             void (*event)(int priority, const char *subject, const char *message, void *userdata),
             void *userdata);

/* A slot's standing at its station. The runner keeps it current, and calls station_update(). */
struct delegate {
    struct runner *runner;
    struct delegate *next;
    bool is_borrower;
    bool is_engaged; /* It has a task, or waits for one. */
    enum slot_want want;
    const char *seat_want; /* As supervisor/kinds/boinc/host/order.h spells it. */
    pid_t pid;
    bool is_paused; /* Its task must stay, and must not compute. */
    bool must_kill;
    bool is_stalled;
    bool is_restarting; /* On command. The station clears it. */

    /* station_hold.c's. */
    uint64_t held_since_usec; /* 0 unless the slot is held. */
    json_int_t hold_serial;   /* Of the first order that says so. */
    bool was_paused;

    /* Its entry in a report, or NULL if it has none. */
    void (*heard)(struct delegate *delegate, const json_t *seat);
    /* The client and all its tasks are gone. `failure` is NULL if that was asked for. */
    void (*lost)(struct delegate *delegate, const char *failure);
};

struct station *station_join(struct delegate *delegate);
void station_leave(struct station *station, struct delegate *delegate);

/* Acts on the delegates' present standing soon, and never from within this call. */
void station_update(struct station *station);

/* Whether the job is draining as a whole, and has work that is not yet reported. */
bool station_has_work_to_drain(const struct station *station);

/* Why there is no client, or NULL. */
const char *station_failure(const struct station *station);

/* The projects as last reported, borrowed. NULL before that. */
json_t *station_projects(const struct station *station);
