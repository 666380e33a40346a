/*
 * Keeps the store connected to a sound database: has it checked, has a damaged one salvaged, and
 * tries again one that could not be opened. Meanwhile what is to be stored waits in memory.
 */
#pragma once

#include "supervisor/daemon/state_lock.h"
#include "supervisor/slots/service.h"
#include "supervisor/store/logs/event_log.h"
#include "supervisor/store/settings.h"

/* All borrowed. */
struct recovery_parts {
    struct loop *loop;
    const char *folder;
    struct state_lock *lock;
    struct store *store;
    struct settings *settings;
    struct service *const *services; /* They are made later. */
    struct event_log *event_log;
};

struct recovery;

/* Connects the store, and gives the settings whatever can be read of them. */
struct recovery *recovery_new(const struct recovery_parts *parts);
void recovery_free(struct recovery *recovery);

void recovery_tick(struct recovery *recovery, uint64_t now_usec);

/* Does at once, and without a helper, whatever is needed to keep what is stored. For the exit. */
void recovery_finish(struct recovery *recovery);

/* Whether a salvage is under way. */
bool recovery_is_busy(const struct recovery *recovery);

/* Allocates why nothing can be stored, with the cure. NULL while the store is sound. */
char *recovery_trouble(const struct recovery *recovery);
