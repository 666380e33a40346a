/* Combining, writing and reading tallies. */
#include "kernels/collatz/tally.h"

#include <errno.h>
#include <float.h>

#include "kernels/collatz/path.h"
#include "kernels/runtime/number.h"

void tally_add(struct tally *tally, u128 n, uint32_t delay, uint64_t weight)
{
    struct tally unresolved = {.unresolved = weight, .first_unresolved = n};
    struct tally resolved = {
        .max_delay = delay,
        .first_n = n,
        .ties = weight,
        .sum_delay = (u128)weight * delay,
        .sum_delay_sq = (u128)weight * delay * delay,
    };

    tally_combine(tally, delay == PATH_UNRESOLVED ? &unresolved : &resolved);
}

static void combine_longest(struct tally *tally, const struct tally *other)
{
    if (tally->ties == 0 || other->max_delay > tally->max_delay) {
        tally->max_delay = other->max_delay;
        tally->first_n = other->first_n;
        tally->ties = other->ties;
    } else if (other->max_delay == tally->max_delay) {
        tally->first_n = MIN(tally->first_n, other->first_n);
        tally->ties += other->ties;
    }
}

void tally_combine(struct tally *tally, const struct tally *other)
{
    if (other->ties > 0)
        combine_longest(tally, other);
    if (other->unresolved > 0 &&
        (tally->unresolved == 0 || other->first_unresolved < tally->first_unresolved))
        tally->first_unresolved = other->first_unresolved;
    tally->unresolved += other->unresolved;
    tally->sum_delay += other->sum_delay;
    tally->sum_delay_sq += other->sum_delay_sq;
}

static json_t *count_to_json(u128 count)
{
    return count <= (u128)1 << DBL_MANT_DIG ? json_integer((json_int_t)count)
                                            : number_to_json(count);
}

json_t *tally_to_json(const struct tally *tally)
{
    json_t *json = json_object();

    json_object_set_new(json, "max_delay", json_integer(tally->max_delay));
    json_object_set_new(json, "first_n", number_to_json(tally->first_n));
    json_object_set_new(json, "ties", count_to_json(tally->ties));
    json_object_set_new(json, "sum_delay", number_to_json(tally->sum_delay));
    json_object_set_new(json, "sum_delay_sq", number_to_json(tally->sum_delay_sq));
    if (tally->unresolved > 0) {
        json_object_set_new(json, "unresolved", count_to_json(tally->unresolved));
        json_object_set_new(json, "first_unresolved", number_to_json(tally->first_unresolved));
    }
    return json;
}

/*
 * The mean of the squares is at least the square of the mean, and for delays it is only a few per
 * cent more. So this catches the sums of release 0.1, which wrapped at 2^64.
 */
bool tally_has_whole_sums(const struct tally *tally, u128 count)
{
    u128 sum = tally->sum_delay;
    u128 mean = count > 0 ? sum / count : 0;
    u128 least_sum_sq = mean * sum + (mean + 1) * (sum - mean * count); /* Of the most even. */

    return sum <= count * tally->max_delay && tally->sum_delay_sq >= least_sum_sq &&
           tally->sum_delay_sq <= sum * tally->max_delay;
}

static bool fits(const struct tally *tally, u128 start, u128 count)
{
    return tally->ties + tally->unresolved <= count &&
           (tally->ties > 0 ? tally->first_n - start < count : tally->unresolved == count) &&
           (tally->unresolved == 0 || tally->first_unresolved - start < count) &&
           tally_has_whole_sums(tally, count);
}

int tally_from_json(const json_t *json, u128 start, u128 count, struct tally *ret)
{
    struct tally tally = {0};
    u128 max_delay;

    if (!number_get(json, "max_delay", PATH_LIMITS.steps, &max_delay) ||
        !number_get(json, "first_n", start + count, &tally.first_n) ||
        !number_get(json, "ties", count, &tally.ties) ||
        !number_get(json, "sum_delay", ~(u128)0, &tally.sum_delay) ||
        !number_get(json, "sum_delay_sq", ~(u128)0, &tally.sum_delay_sq))
        return -EINVAL;
    if (json_object_get(json, "unresolved") &&
        (!number_get(json, "unresolved", count, &tally.unresolved) ||
         !number_get(json, "first_unresolved", start + count, &tally.first_unresolved)))
        return -EINVAL;
    tally.max_delay = (uint32_t)max_delay;
    if (!fits(&tally, start, count))
        return -EINVAL;
    *ret = tally;
    return 0;
}
