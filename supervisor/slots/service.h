/*
 * Keepers of the processes that serve several slots, such as a card's MPS server or a job's BOINC
 * client. The supervisor knows them only as this list.
 */
#pragma once

#include "supervisor/slots/launch.h"

/* The first member of each kind's own struct. */
struct attendant {
    const struct attendant_type *type;
    struct attendant *next;
};

/* As the functions below. All but the last two may be NULL. */
struct attendant_type {
    void (*adopt)(struct attendant *attendant, const struct plan *plan, const char *state_folder);
    bool (*steer)(struct attendant *attendant, bool is_stopping, uint64_t now_usec);
    const char *(*objection)(const struct attendant *attendant, const struct launch *launch);
    void (*tick)(struct attendant *attendant);
    void (*retry)(struct attendant *attendant, uint64_t now_usec);
    void (*describe)(const struct attendant *attendant, json_t *status, uint64_t now_usec);
    bool (*close)(struct attendant *attendant);
    void (*free)(struct attendant *attendant);
};

/* The list then owns it. */
void attendants_add(struct attendant **first, struct attendant *attendant);

/* Follows a new plan. */
void attendants_adopt(struct attendant *first, const struct plan *plan, const char *state_folder);

/* Call before the slots are steered. Whether something is on its way, and needs a look soon. */
bool attendants_steer(struct attendant *first, bool is_stopping, uint64_t now_usec);

/* Why a launch must have no task for now, or NULL. */
const char *attendants_objection(const struct attendant *first, const struct launch *launch);

void attendants_tick(struct attendant *first);

/* Tries again now what has failed. */
void attendants_retry(struct attendant *first, uint64_t now_usec);

/* Adds their members, hints and notices to a status document. */
void attendants_describe(const struct attendant *first, json_t *status, uint64_t now_usec);

/* Call at shutdown, once the slots' tasks are gone. Whether any process is still on its way out. */
bool attendants_close(struct attendant *first);

/* Kills what is left. */
void attendants_free(struct attendant *first);
