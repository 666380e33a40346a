/*
 * The signals of a range of pairs, and the best of each kind. Ranges share nothing, so they can be
 * searched anywhere and in any order: merged in the plan's order, they give an unbroken run's
 * result.
 */
#pragma once

#include "kernels/multibeam/header.h"

enum mb_kind {
    MB_SPIKE,
    MB_AUTOCORR,
    MB_GAUSSIAN,
    MB_PULSE,
    MB_TRIPLET,
};
#define MB_KINDS (MB_TRIPLET + 1)

/* As the tags of a result have them. */
extern const char *const mb_kind_names[MB_KINDS];

/* A Gaussian with a lower score is never the best. */
#define MB_GAUSS_SCORE_MIN (-12)

struct mb_signal {
    enum mb_kind kind;
    uint32_t pair; /* In the plan. */
    uint32_t bin;
    uint32_t place; /* Its block, centre or segment. */
    double score;   /* What the best of its kind is chosen by. */
    double seconds; /* From the first sample. */

    /* As in a result. Those of other kinds are 0. */
    double peak_power;
    double mean_power;
    double delay;
    double chisqr;
    double null_chisqr;
    double max_power;
    double period;
    double snr;
    double thresh;
    uint32_t len_prof;
    uint32_t pot_size;
    uint8_t pot[MB_PROFILE_MAX];
};

/* Zero-initialise it but for `limit`. */
struct mb_findings {
    uint32_t limit;            /* max_signals. */
    struct mb_signal *signals; /* The earliest `limit`, in order. */
    size_t n_signals;

    /* Of Gaussians and triplets, the reported ones are not in here: see mb_findings_best(). */
    struct mb_signal bests[MB_KINDS];
    bool has_best[MB_KINDS];
};

/* The scores that a later pair must pass to change a best. */
struct mb_bars {
    double scores[MB_KINDS];
};

/* False if it came too late to be kept. Signals of one place stay in the order of these calls. */
bool mb_findings_report(struct mb_findings *findings, const struct mb_signal *signal);

/* Offers a best. Offer Gaussians in their order, and after reporting those that came before. */
void mb_findings_offer(struct mb_findings *findings, const struct mb_signal *signal);

/* `later` is of pairs that follow, or of other bins of the last one. */
void mb_findings_merge(struct mb_findings *findings, const struct mb_findings *later);

/* Nothing that follows can change the result. */
static inline bool mb_findings_overflow(const struct mb_findings *findings)
{
    return findings->n_signals >= findings->limit;
}

size_t mb_findings_count(const struct mb_findings *findings, enum mb_kind kind);

/* NULL if there is none. */
const struct mb_signal *mb_findings_best(const struct mb_findings *findings, enum mb_kind kind);

struct mb_bars mb_findings_bars(const struct mb_findings *findings);

/* Leaves them empty, with their limit. */
void mb_findings_clear(struct mb_findings *findings);
