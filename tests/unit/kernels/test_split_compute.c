/* Devices that share a unit under `compute`, when one of them fails. */
#include "tests/unit/support/unit.h"

#include <errno.h>
#include <stdatomic.h>

#include "kernels/runtime/worker/split_compute.h"
#include "lib/base/alloc.h"
#include "lib/base/log.h"

static atomic_bool has_begun;
static atomic_bool has_failed;
static int failure;
static json_int_t merged_shares;

/* The first to take a step miscounts each portion, and fails in its second. */
struct engine {
    bool is_faulty;
    bool is_in_test;
    unsigned n_steps;
    json_int_t shares;
};

static int open_engine(const struct kernel_setup *setup, void **ret_engine, char **error)
{
    *ret_engine = NEW(struct engine);
    return 0;
}

static int begin(void *opaque, const json_t *unit, char **error)
{
    struct engine *engine = opaque;

    engine->shares = json_integer_value(json_object_get(unit, "shares"));
    engine->is_in_test = json_get_flag(unit, "test");
    return 0;
}

static int step(void *opaque, uint64_t budget_usec, struct kernel_step *ret, char **error)
{
    struct engine *engine = opaque;

    *ret = (struct kernel_step){1, 1, true};
    engine->is_faulty |= !atomic_exchange(&has_begun, true);
    if (!engine->is_faulty) {
        while (!has_failed)
            usleep(1000);
        return 0;
    }
    engine->shares++;
    has_failed = engine->n_steps++ > 0;
    return has_failed && !engine->is_in_test && failure ? fail(error, failure, "a step failed") : 0;
}

static json_t *result(const void *engine)
{
    return json_pack("{s:I}", "shares", ((const struct engine *)engine)->shares);
}

static json_t *answers(const struct kernel *kernel)
{
    return json_pack("[{s:{s:b}, s:{s:i}}]", "unit", "test", true, "result", "shares", 0);
}

static int cut(const json_t *unit, unsigned from, unsigned to, json_t **ret, char **error)
{
    *ret = json_pack("{s:i}", "shares", to - from);
    return 0;
}

static int merge(const json_t *unit, const json_t *results, json_t **ret, char **error)
{
    const json_t *portion;
    size_t i;

    merged_shares = 0;
    json_array_foreach(results, i, portion)
        merged_shares += json_integer_value(json_object_get(portion, "shares"));
    *ret = json_object();
    return 0;
}

static int compute_failing_with(int code, char **error)
{
    static const struct kernel_info info = {.name = "fake", .rate_unit = "items/s"};
    static const struct kernel kernel = {
        .info = &info,
        .open = open_engine,
        .close = free,
        .answers = answers,
        .begin = begin,
        .step = step,
        .result = result,
        .cut = cut,
        .merge = merge,
    };
    const struct device_choice choices[2] = {0};
    CLEANUP(json_decrefp) json_t *outcome = NULL;

    has_begun = false;
    has_failed = false;
    failure = code;
    return split_compute(&(struct session_request){.kernel = &kernel, .backend = BACKEND_CPU},
                         choices, ARRAY_SIZE(choices), NULL, &outcome, error);
}

TEST(the_others_do_again_all_that_a_failed_device_did)
{
    assert_int_equal(compute_failing_with(-EIO, NULL), 0);
    assert_int_equal(merged_shares, KERNEL_SHARES);
}

TEST(a_device_that_fails_its_last_test_spoils_the_unit)
{
    assert_int_equal(compute_failing_with(0, NULL), -EIO);
}

TEST(nobody_goes_on_after_a_wrong_answer)
{
    CLEANUP(freep) char *error = NULL;

    assert_int_equal(compute_failing_with(-EILSEQ, &error), -EIO);
    assert_string_equal(error, "a step failed");
}
