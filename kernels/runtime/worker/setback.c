/* Timing tests by a kernel's checkpoints. */
#include "kernels/runtime/worker/setback.h"

void setback_begin_unit(struct setback *setback)
{
    json_decref(TAKE(setback->seen));
}

bool setback_allows_test(struct setback *setback, const json_t *checkpoint, double fraction)
{
    if (setback->kind != SETBACK_TO_STAGE)
        return setback->kind == SETBACK_NONE;

    CLEANUP(json_decrefp) json_t *before = TAKE(setback->seen);
    CLEANUP(json_decrefp) json_t *now = json_deep_copy(checkpoint);

    json_object_del(now, "seconds");
    if (before && !json_equal(before, now))
        return true;
    setback->seen = TAKE(now);
    setback->seen_fraction = fraction;
    return false;
}

void setback_note(struct setback *setback, double fraction)
{
    if (setback->kind == SETBACK_NONE)
        setback->kind = SETBACK_TO_STAGE;
    else if (fraction < setback->seen_fraction)
        setback->kind = SETBACK_ALWAYS;
}

void setback_clear(struct setback *setback)
{
    json_decref(TAKE(setback->seen));
}
