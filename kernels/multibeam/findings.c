/* The order of signals, and the choice of bests. */
#include "kernels/multibeam/findings.h"

#include <math.h>
#include <string.h>

#include "lib/base/alloc.h"

const char *const mb_kind_names[MB_KINDS] = {
    [MB_SPIKE] = "spike", [MB_AUTOCORR] = "autocorr", [MB_GAUSSIAN] = "gaussian",
    [MB_PULSE] = "pulse", [MB_TRIPLET] = "triplet",
};

/*
 * Within a pair: block by block, a spike before an autocorrelation; then Gaussians by bin and
 * centre; then by bin and segment, triplets before the pulse.
 */
static uint64_t order_of(const struct mb_signal *signal)
{
    bool is_of_block = signal->kind == MB_SPIKE || signal->kind == MB_AUTOCORR;
    uint64_t stage = is_of_block ? 0 : signal->kind == MB_GAUSSIAN ? 1 : 2;
    uint64_t bin = is_of_block ? 0 : signal->bin;
    uint64_t is_second = signal->kind == MB_AUTOCORR || signal->kind == MB_PULSE;

    return (uint64_t)signal->pair << 42 | stage << 40 | bin << 21 | signal->place << 1 | is_second;
}

static bool is_better(const struct mb_signal *a, const struct mb_signal *b)
{
    return a->score > b->score || (a->score == b->score && order_of(a) < order_of(b));
}

bool mb_findings_report(struct mb_findings *findings, const struct mb_signal *signal)
{
    size_t at = findings->n_signals;

    while (at > 0 && order_of(&findings->signals[at - 1]) > order_of(signal))
        at--;
    if (at >= findings->limit)
        return false;
    if (!mb_findings_overflow(findings))
        (void)ARRAY_APPEND(findings->signals, findings->n_signals);
    memmove(findings->signals + at + 1, findings->signals + at,
            (findings->n_signals - 1 - at) * sizeof(*signal));
    findings->signals[at] = *signal;
    return true;
}

void mb_findings_offer(struct mb_findings *findings, const struct mb_signal *signal)
{
    enum mb_kind kind = signal->kind;

    /* Once a Gaussian is reported, only reported ones compete. */
    if (kind == MB_GAUSSIAN &&
        (signal->score <= MB_GAUSS_SCORE_MIN || mb_findings_count(findings, kind) > 0))
        return;
    if (findings->has_best[kind] && !is_better(signal, &findings->bests[kind]))
        return;
    findings->bests[kind] = *signal;
    findings->has_best[kind] = true;
}

void mb_findings_merge(struct mb_findings *findings, const struct mb_findings *later)
{
    for (int kind = 0; kind < MB_KINDS; kind++)
        if (later->has_best[kind])
            mb_findings_offer(findings, &later->bests[kind]);
    for (size_t i = 0; i < later->n_signals; i++)
        mb_findings_report(findings, &later->signals[i]);
}

size_t mb_findings_count(const struct mb_findings *findings, enum mb_kind kind)
{
    size_t count = 0;

    for (size_t i = 0; i < findings->n_signals; i++)
        count += findings->signals[i].kind == kind;
    return count;
}

const struct mb_signal *mb_findings_best(const struct mb_findings *findings, enum mb_kind kind)
{
    const struct mb_signal *best = findings->has_best[kind] ? &findings->bests[kind] : NULL;

    for (size_t i = 0; i < findings->n_signals; i++) {
        const struct mb_signal *signal = &findings->signals[i];

        if (signal->kind == kind && (!best || is_better(signal, best)))
            best = signal;
    }
    return best && best->score > MB_GAUSS_SCORE_MIN ? best : NULL;
}

struct mb_bars mb_findings_bars(const struct mb_findings *findings)
{
    struct mb_bars bars = {.scores[MB_GAUSSIAN] = MB_GAUSS_SCORE_MIN};

    for (int kind = 0; kind < MB_KINDS; kind++)
        if (findings->has_best[kind])
            bars.scores[kind] = findings->bests[kind].score;
    if (mb_findings_count(findings, MB_GAUSSIAN) > 0)
        bars.scores[MB_GAUSSIAN] = INFINITY;
    return bars;
}

void mb_findings_clear(struct mb_findings *findings)
{
    free(findings->signals);
    *findings = (struct mb_findings){.limit = findings->limit};
}
