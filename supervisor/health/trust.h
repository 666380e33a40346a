/*
 * Telling a sick card from a broken job: a card is quarantined when two different jobs keep failing
 * on it and nothing has worked there in between. Pure.
 */
#pragma once

#include "supervisor/slots/task_state.h"

/* Zero-initialise it. */
struct trust {
    bool has_suspect;
    uint64_t suspect; /* The hash of the name of the one job that keeps failing here. */
    bool is_quarantined;
    uint64_t retry_usec;
};

/* Call after each failure of a task that ran on the card. */
void trust_note_failure(struct trust *trust, const char *job, const struct task_state *state,
                        uint64_t now_usec);

/* Work has gone well on the card, or its owner has said to try it again. */
void trust_restore(struct trust *trust);

/* Ends a quarantine that has run its time. */
void trust_step(struct trust *trust, uint64_t now_usec);
