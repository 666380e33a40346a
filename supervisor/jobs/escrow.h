/*
 * A worker's output between two self-tests. Nothing here has effects.
 *
 * Results wait here, their units still open, until a test has followed them. So a wrong one is
 * never stored, and whatever ends the worker, its unchecked units are simply done again.
 *
 * Checkpoints cannot wait, so one that no test has followed is stored with a member "unchecked":
 * {"by": the worker's stamp, "after": the last one that was checked, or null}. Only a worker with
 * the same stamp may go on from it. A wrong answer changes the stamp, and so takes back every such
 * checkpoint in one write.
 */
#pragma once

#include "base/json.h"

/* With this many results waiting, the worker is asked for a test. */
#define ESCROW_RESULTS_MAX 256

struct escrow_result {
    void *unit;
    json_t *entry;
};

/* Zero-initialise it. */
struct escrow {
    char *stamp;       /* Set it before the rest is used. It is then owned. */
    json_t *checked;   /* Of the unit in hand, or NULL. */
    json_t *unchecked; /* Likewise. */
    struct escrow_result *results;
    size_t n_results;
};

/* Takes up a unit with its stored checkpoint. Returns the one to go on from, borrowed, or NULL. */
json_t *escrow_begin_unit(struct escrow *escrow, const json_t *stored);

/* Returns a new reference to what is to be stored. */
json_t *escrow_add_checkpoint(struct escrow *escrow, json_t *checkpoint, bool is_checked);

/* Ends the unit in hand, and takes `entry`. */
void escrow_add_result(struct escrow *escrow, void *unit, json_t *entry);

/* Empties it of results, oldest first. `entry` is borrowed. */
typedef void (*escrow_handler)(void *unit, json_t *entry, void *userdata);
void escrow_hand_over(struct escrow *escrow, escrow_handler handler, void *userdata);

/* After the results have been handed over. */
void escrow_clear(struct escrow *escrow);
