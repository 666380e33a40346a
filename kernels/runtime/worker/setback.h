/*
 * When a test in the middle of a unit costs no work. After a test the unit goes on from its
 * checkpoint, and a drop-in may save nothing, or only the last stage that it finished. Pure.
 */
#pragma once

#include "lib/base/clock.h"
#include "lib/base/json.h"

/* How soon to ask again after a no. */
#define SETBACK_LOOK_USEC USEC_PER_SEC

enum setback_kind {
    SETBACK_NONE,     /* Checkpoints have lost nothing so far. */
    SETBACK_TO_STAGE, /* One has, so a test waits until the checkpoint has just changed. */
    SETBACK_ALWAYS,   /* Even that lost work, so tests wait for results. */
};

/* Zero-initialise it. */
struct setback {
    enum setback_kind kind;
    json_t *seen;         /* The checkpoint at the last no, without its time. Or NULL. */
    double seen_fraction; /* The unit's, then. */
};

void setback_begin_unit(struct setback *setback);

/* Asked when a test is due, with the unit's checkpoint and fraction as they are now. */
bool setback_allows_test(struct setback *setback, const json_t *checkpoint, double fraction);

/* After a test, the unit has fallen back to that fraction. */
void setback_note(struct setback *setback, double fraction);

void setback_clear(struct setback *setback);
