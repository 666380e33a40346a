/* The strict rule, on the signals of a result's JSON. */
#include "kernels/multibeam/answers.h"

#include <errno.h>
#include <math.h>

#include "lib/base/embedded.h"
#include "lib/base/log.h"

extern const struct embedded_file multibeam_sources[];

json_t *mb_answers(const struct kernel *kernel)
{
    return json_loads(embedded_find(multibeam_sources, "answers.json")->bytes, 0, NULL);
}

static bool is_near(const json_t *a, const json_t *b, const char *member, double most)
{
    return fabs(json_get_reading(a, member) - json_get_reading(b, member)) <= most;
}

static bool is_same_signal(const json_t *found, const json_t *wanted)
{
    return json_equal(json_object_get(found, "kind"), json_object_get(wanted, "kind")) &&
           is_near(found, wanted, "fft_len", 0) && is_near(found, wanted, "freq_hz", 0.01) &&
           is_near(found, wanted, "drift_hz_s", 2e-4) && is_near(found, wanted, "time_s", 0.01) &&
           is_near(found, wanted, "power", 1e-3 * json_get_reading(wanted, "power"));
}

int mb_answer_compare(const json_t *answer, const json_t *result, char **error)
{
    const json_t *wanted = json_object_get(json_object_get(answer, "result"), "signals");
    const json_t *found = json_object_get(result, "signals");

    for (size_t i = 0; i < MAX(json_array_size(wanted), json_array_size(found)); i++) {
        if (is_same_signal(json_array_get(found, i), json_array_get(wanted, i)))
            continue;

        CLEANUP(freep) char *is = json_line(json_array_get(found, i) ?: json_null());
        CLEANUP(freep) char *should = json_line(json_array_get(wanted, i) ?: json_null());
        return fail(error, -EBADMSG, "signal %zu is %s, but should be %s", i + 1, is, should);
    }
    return 0;
}
