/* A survey's results as JSON, and its units in portions. Pure. */
#include <errno.h>

#include "kernels/dropin/survey.h"
#include "kernels/dropin/unit.h"
#include "kernels/runtime/number.h"
#include "lib/base/alloc.h"
#include "lib/base/log.h"
#include "lib/base/text.h"

#define SUM_BITS 128

static u128 sum_of(struct survey_tally tally)
{
    return (u128)tally.at << 64 | tally.value;
}

void survey_set_result(json_t *result, const char *name, enum combination combination,
                       struct survey_tally tally)
{
    CLEANUP(freep) char *place = xasprintf("%s_at", name);

    json_object_set_new(result, name,
                        number_to_json(combination == COMBINE_SUM ? sum_of(tally) : tally.value));
    if (combination != COMBINE_SUM)
        json_object_set_new(result, place, number_to_json(tally.at));
}

static bool get_result(const json_t *result, const char *name, enum combination combination,
                       struct survey_tally *ret)
{
    CLEANUP(freep) char *place = xasprintf("%s_at", name);
    u128 value;
    u128 at;

    if (!number_get(result, name, combination == COMBINE_SUM ? ~(u128)0 : UINT64_MAX, &value))
        return false;
    at = value >> 64;
    if (combination != COMBINE_SUM && !number_get(result, place, UINT64_MAX, &at))
        return false;
    *ret = (struct survey_tally){(uint64_t)value, (uint64_t)at};
    return true;
}

/* A known answer may give a sum modulo 2^64. */
int survey_compare(const json_t *answer, const json_t *result, char **error)
{
    CLEANUP(json_decrefp) json_t *reduced = json_deep_copy(result);
    json_t *members = json_object_get(answer, "result");
    const char *name;
    json_t *member;

    json_object_foreach(members, name, member) {
        u128 expected;
        u128 found;

        if (number_get(members, name, UINT64_MAX, &expected) &&
            number_get(result, name, ~(u128)0, &found) && (uint64_t)found == expected)
            json_object_set(reduced, name, member);
    }
    return kernel_compare(&(struct kernel){0}, answer, reduced, error);
}

void survey_mark_portion(json_t *result, const struct manifest *manifest, const char *digest)
{
    json_t *combinations = json_object();

    for (size_t i = 0; i < manifest->n_results; i++)
        json_object_set_new(combinations, manifest->results[i].name,
                            json_integer(manifest->results[i].combination));
    json_object_set_new(result, "portion",
                        json_pack("{s:o, s:s, s:i}", "combine", combinations, "code", digest,
                                  "sum_bits", SUM_BITS));
}

int survey_cut(const json_t *unit, unsigned from, unsigned to, json_t **ret, char **error)
{
    uint64_t start;
    uint64_t count;

    int r = dropin_unit_from_json(unit, &start, &count, error);
    if (r < 0)
        return r;

    uint64_t first = (uint64_t)((u128)count * from / KERNEL_SHARES);
    uint64_t end = (uint64_t)((u128)count * to / KERNEL_SHARES);
    *ret = first < end ? json_deep_copy(unit) : NULL;
    if (*ret) {
        json_object_update_new(*ret, dropin_unit_to_json(start + first, end - first));
        json_object_set_new(*ret, "portion", json_true());
    }
    return 0;
}

static bool add_portion(json_t *whole, const json_t *part)
{
    const json_t *mark = json_object_get(whole, "portion");
    json_t *combinations = json_object_get(mark, "combine");
    const json_t *parameters = json_object_get(whole, "parameters");
    const char *name;
    json_t *value;

    if (!json_equal(mark, json_object_get(part, "portion")) ||
        (parameters && !json_equal(parameters, json_object_get(part, "parameters"))))
        return false;
    json_object_foreach(combinations, name, value) {
        enum combination combination = (enum combination)json_integer_value(value);
        struct survey_tally a;
        struct survey_tally b;

        if (!get_result(whole, name, combination, &a) || !get_result(part, name, combination, &b))
            return false;
        survey_set_result(whole, name, combination, survey_combine(combination, a, b));
    }
    return true;
}

int survey_merge(const json_t *unit, const json_t *results, json_t **ret, char **error)
{
    CLEANUP(json_decrefp) json_t *whole = json_deep_copy(json_array_get(results, 0));
    const json_t *mark = json_object_get(whole, "portion");
    bool is_sound = json_is_object(json_object_get(mark, "combine")) &&
                    json_get_reading(mark, "sum_bits") == SUM_BITS;

    for (size_t i = 1; i < json_array_size(results) && is_sound; i++)
        is_sound = add_portion(whole, json_array_get(results, i));
    if (!is_sound)
        return fail(error, -EINVAL, "the results of the portions do not belong together");
    json_object_del(whole, "portion");
    *ret = TAKE(whole);
    return 0;
}
