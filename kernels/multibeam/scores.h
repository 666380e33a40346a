/*
 * What a search of one pair can be narrowed to, and what it measures whether or not it finds a
 * signal. Device code shares this layout.
 */
#pragma once

#include "kernels/multibeam/findings.h"

/* Folding is most of some pairs' work, so it is divided by the bin's remainder. */
#define MB_BIN_CLASSES 32

struct mb_scope {
    uint32_t kinds;       /* 1 << kind. */
    uint32_t bin_classes; /* 1 << class, for pulses. */
};

#define MB_SCOPE_ALL ((struct mb_scope){(1U << MB_KINDS) - 1, UINT32_MAX})

static inline bool mb_scope_has(struct mb_scope scope, enum mb_kind kind)
{
    return scope.kinds >> kind & 1;
}

/* Each is 0 where nothing was measured. */
struct mb_scores {
    float spike;
    float autocorr;
    float pulses[MB_BIN_CLASSES]; /* snr / thresh. */

    /* Only from a card, which errs towards too much. */
    float gaussian; /* The best score, less MB_GAUSS_SCORE_MIN. */
    float has_gaussian;
    float has_triplet;
};
