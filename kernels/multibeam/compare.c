/* Comparing two results, record by record. */
#include "kernels/multibeam/compare.h"

#include <math.h>

#include "lib/base/alloc.h"
#include "lib/base/strv.h"
#include "lib/base/text.h"

#define SHARE_MAX 1e-3

/* Fields that are in neither table are always 0. */
static const enum mb_field shares[] = {
    MB_PEAK_POWER,  MB_MEAN_POWER, MB_DELAY, MB_SIGMA,  MB_CHISQR,
    MB_NULL_CHISQR, MB_PERIOD,     MB_SNR,   MB_THRESH, MB_MAX_POWER,
};

static const struct {
    enum mb_field field;
    double most;
} distances[] = {
    {MB_TIME, 0.01 / 86400},   {MB_RA, 0.00066}, {MB_DECL, 0.01},
    {MB_DETECTION_FREQ, 0.01}, {MB_LEN_PROF, 0},
};

static double gap(const struct mb_record *a, const struct mb_record *b, enum mb_field field)
{
    double difference = a->values[field] - b->values[field];

    return fabs(field == MB_RA ? remainder(difference, 24) : difference);
}

/* Both tolerances are far below a chirp's quantum and a bin's width, and above 14 digits. */
static bool is_same_place(const struct mb_record *a, const struct mb_record *b)
{
    return a->kind == b->kind && a->is_best == b->is_best && gap(a, b, MB_FFT_LEN) == 0 &&
           gap(a, b, MB_CHIRP_RATE) < 1e-5 && gap(a, b, MB_FREQ) < 0.01;
}

static char *describe(const struct mb_record *record)
{
    return xasprintf("%s at %.3f Hz, %.5f Hz/s, length %.0f, power %.6g",
                     mb_record_tag(record).text, record->values[MB_FREQ],
                     record->values[MB_CHIRP_RATE], record->values[MB_FFT_LEN],
                     record->values[MB_PEAK_POWER]);
}

static void note_field(struct mb_comparison *comparison, const struct mb_record *ours,
                       const struct mb_record *theirs, enum mb_field field)
{
    CLEANUP(freep) char *what = describe(theirs);

    strv_take(&comparison->differences,
              xasprintf("%s: %s is %.14g, not %.14g", what, mb_field_tag(field),
                        ours->values[field], theirs->values[field]));
}

static void note_record(struct mb_comparison *comparison, const struct mb_record *record,
                        const char *fault)
{
    CLEANUP(freep) char *what = describe(record);

    strv_take(&comparison->differences, xasprintf("%s: %s", what, fault));
}

static void compare_fields(struct mb_comparison *comparison, const struct mb_record *ours,
                           const struct mb_record *theirs)
{
    for (size_t i = 0; i < ARRAY_SIZE(shares); i++) {
        enum mb_field field = shares[i];
        double larger = fmax(fabs(ours->values[field]), fabs(theirs->values[field]));
        double share = larger > 0 ? gap(ours, theirs, field) / larger : 0;

        comparison->largest_error = fmax(comparison->largest_error, fmin(share, 2));
        if (share > SHARE_MAX)
            note_field(comparison, ours, theirs, field);
    }
    for (size_t i = 0; i < ARRAY_SIZE(distances); i++)
        if (!(gap(ours, theirs, distances[i].field) <= distances[i].most))
            note_field(comparison, ours, theirs, distances[i].field);
}

void mb_compare(const struct mb_records *result, const struct mb_records *reference,
                struct mb_comparison *ret)
{
    const char *extra = "the reference has none such here";
    size_t next = 0;

    if (!text_equal(result->header->name, reference->header->name)) {
        strv_take(&ret->differences, xasprintf("the result is of %s, and the reference of %s",
                                               result->header->name, reference->header->name));
        return;
    }
    /* One record more or fewer is told once, and those behind it still find their partners. */
    for (size_t i = 0; i < reference->count; i++) {
        size_t partner = next;

        while (partner < result->count &&
               !is_same_place(&result->items[partner], &reference->items[i]))
            partner++;
        if (partner == result->count) {
            note_record(ret, &reference->items[i], "the result has none such here");
            continue;
        }
        while (next < partner)
            note_record(ret, &result->items[next++], extra);
        compare_fields(ret, &result->items[next++], &reference->items[i]);
    }
    while (next < result->count)
        note_record(ret, &result->items[next++], extra);
}

void mb_comparison_clear(struct mb_comparison *comparison)
{
    strv_free(comparison->differences);
    *comparison = (struct mb_comparison){0};
}
