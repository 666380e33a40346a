/*
 * Keepers of the processes that serve several slots, such as a card's MPS server or a job's BOINC
 * client. The supervisor knows them only as this list.
 */
#pragma once

#include "supervisor/slots/launch.h"

/* The first member of each kind's own struct. */
struct service {
    const struct service_type *type;
    struct service *next;
};

/* As the functions below. All but the last two may be NULL. */
struct service_type {
    void (*adopt)(struct service *service, const struct plan *plan, const char *state_folder);
    bool (*steer)(struct service *service, bool is_stopping, uint64_t now_usec);
    const char *(*objection)(const struct service *service, const struct launch *launch);
    void (*tick)(struct service *service);
    void (*retry)(struct service *service, uint64_t now_usec);
    void (*describe)(const struct service *service, json_t *status, uint64_t now_usec);
    bool (*close)(struct service *service);
    void (*free)(struct service *service);
};

/* The list then owns it. */
void services_add(struct service **first, struct service *service);

/* Follows a new plan. */
void services_adopt(struct service *first, const struct plan *plan, const char *state_folder);

/* Call before the slots are steered. Whether something is on its way, and needs a look soon. */
bool services_steer(struct service *first, bool is_stopping, uint64_t now_usec);

/* Why a launch must have no task for now, or NULL. */
const char *services_objection(const struct service *first, const struct launch *launch);

void services_tick(struct service *first);

/* Tries again now what has failed. */
void services_retry(struct service *first, uint64_t now_usec);

/* Adds their members, hints and notices to a status document. */
void services_describe(const struct service *first, json_t *status, uint64_t now_usec);

/* Call at shutdown, once the slots' tasks are gone. Whether any process is still on its way out. */
bool services_close(struct service *first);

/* Kills what is left. */
void services_free(struct service *first);
