/*
 * The results that a worker has sent since its last self-test. Nothing here has effects.
 *
 * They wait here, their units still open, until a test has followed them. So a wrong one is never
 * stored, and whatever ends the worker, these units are simply done again. A checkpoint waits in
 * the worker, which sends it only after a test.
 */
#pragma once

#include "lib/base/json.h"

/* With this many waiting, the worker is asked for a test. */
#define UNVERIFIED_RESULTS_MAX 256

struct unverified_result {
    void *unit;
    json_t *entry;
};

/* Zero-initialise it. */
struct unverified_results {
    struct unverified_result *items;
    size_t count;
};

/* Takes `entry`. */
void unverified_add(struct unverified_results *results, void *unit, json_t *entry);

/* Empties it, oldest first. `entry` is borrowed. */
typedef void (*unverified_handler)(void *unit, json_t *entry, void *userdata);
void unverified_hand_over(struct unverified_results *results, unverified_handler handler,
                          void *userdata);

/*
 * The part of a stored checkpoint that a test has followed, borrowed, or NULL. Release 0.1 also
 * stored others, with a member "unchecked": {"after": the last verified one, or null}.
 */
json_t *unverified_strip_checkpoint(const json_t *stored);
