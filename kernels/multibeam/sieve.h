/*
 * A card and the CPU together. The card's scores tell which pairs may hold a signal or a new best:
 * some dozens in a unit. The CPU searches those again, while the card goes on, and makes the
 * records. So every back end gives the same result, no buffer on the card can fill, and each of
 * those pairs checks the card's arithmetic.
 */
#pragma once

#include "kernels/multibeam/card.h"
#include "kernels/multibeam/cpu.h"

/* Set `card` and `cpu`, both with the search's unit, and zero the rest, for each new search. */
struct mb_sieve {
    struct mb_card *card;
    struct mb_cpu *cpu;

    uint32_t window;   /* How many pairs the next one should take. */
    uint32_t n_queued; /* Those after the search's `n_done` that the card is working on. */
    uint64_t queued_usec;
};

/*
 * Takes an unfinished search one window further. -EINTR says that a stop was requested. -EILSEQ
 * says that the card and the CPU disagree: the card may have missed signals before, so the search
 * is then back at its start. After any other failure it is where it was.
 */
int mb_sieve_advance(struct mb_sieve *sieve, struct mb_search *search, uint64_t budget_usec,
                     char **error);
