/*
 * NVIDIA's Multi-Process Service: one control daemon for each card that has `mps = yes`. It is up
 * before its clients start and stops after them. Clients run without one that does not come up.
 */
#pragma once

#include "daemon/cards.h"
#include "daemon/place.h"

struct mps_server;

/* Set it up with mps_init(), and do not move it. */
struct mps {
    struct tenant_host host;
    struct tenant_handlers handlers;
    const struct user *task_user;
    struct mps_server **servers;
    size_t n_servers;
};

/* Both are borrowed for good. `task_user` may be NULL. */
void mps_init(struct mps *mps, const struct tenant_host *host, const struct user *task_user);

/* Follows a new plan. */
void mps_adopt(struct mps *mps, const struct plan *plan, const char *state_folder);

/* Call before the slots are steered. */
void mps_steer(struct mps *mps, const struct places *places, const struct cards *cards,
               bool is_stopping, uint64_t now_usec);

/* Why a launch must have no task for now, or NULL. */
const char *mps_objection(const struct mps *mps, const struct launch *launch);

/* Whether a server is on its way up or down, and so needs another look soon. */
bool mps_is_changing(const struct mps *mps);

void mps_tick(struct mps *mps);

/* Tries again now the servers that have failed. */
void mps_retry(struct mps *mps, uint64_t now_usec);

/* Adds a sentence for each card that could have a server, and runs without one. */
void mps_add_notices(const struct mps *mps, json_t *notices, uint64_t now_usec);

/* Sets "mps" in each card of the status, and a hint in the slots that go without it. */
void mps_describe(const struct mps *mps, const struct cards *cards, json_t *status,
                  uint64_t now_usec);

void mps_clear(struct mps *mps);
