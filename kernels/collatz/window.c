/* Reading, cutting and merging windows. */
#include "kernels/collatz/window.h"

#include <errno.h>

#include "kernels/api/collatz_parameters.h"
#include "kernels/collatz/tables.h"
#include "kernels/collatz/tally.h"
#include "kernels/runtime/kernel.h"
#include "kernels/runtime/number.h"
#include "lib/base/log.h"

json_t *window_to_json(struct window window)
{
    return json_pack("{s:o, s:o}", "start", number_to_json(window.start), "count",
                     number_to_json(window.count));
}

int window_from_json(const json_t *json, struct window *ret, char **error)
{
    struct window window;

    if (!number_get(json, "start", COLLATZ_LAST, &window.start) || window.start == 0 ||
        !number_get(json, "count", COLLATZ_LAST + 1 - window.start, &window.count) ||
        window.count == 0)
        return fail(error, -EINVAL, "a unit needs a start and a count that lie within 1 to 2^96");
    *ret = window;
    return 0;
}

/* Cuts fall between blocks, so that portions merge as fully as the whole does. */
static u128 start_of_share(struct window window, unsigned share)
{
    u128 at = window.start + window.count * share / KERNEL_SHARES;

    return share == KERNEL_SHARES ? at : MAX(at - at % BLOCK_SIZE, window.start);
}

int window_cut(const json_t *unit, unsigned from, unsigned to, json_t **ret, char **error)
{
    struct window window;

    int r = window_from_json(unit, &window, error);
    if (r < 0)
        return r;

    u128 start = start_of_share(window, from);
    u128 end = start_of_share(window, to);
    *ret = start < end ? window_to_json((struct window){start, end - start}) : NULL;
    return 0;
}

int window_merge(const json_t *unit, const json_t *results, json_t **ret, char **error)
{
    struct tally all = {0};
    struct window window;
    const json_t *result;
    size_t i;

    int r = window_from_json(unit, &window, error);
    if (r < 0)
        return r;
    json_array_foreach(results, i, result) {
        struct tally part;

        if (tally_from_json(result, window.start, window.count, &part) < 0)
            return fail(error, -EINVAL, "the result of a portion is damaged");
        tally_combine(&all, &part);
    }
    if (!tally_has_whole_sums(&all, window.count))
        return fail(error, -EINVAL, "the sums of the portions are not exact");
    *ret = tally_to_json(&all);
    return 0;
}
