/* Collatz's parameters and classic arguments. */
#include "kernels/api/collatz_parameters.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>

#include "lib/base/log.h"
#include "lib/base/strv.h"
#include "lib/base/text.h"

#define DEFAULT_START ((u128)1 << 71)

enum classic_letter {
    CLASSIC_I,
    CLASSIC_L,
    CLASSIC_S,
    N_CLASSIC,
};

static const struct {
    char letter;
    uint32_t min;
    uint32_t max;
    uint32_t usual;
} classic[N_CLASSIC] = {
    [CLASSIC_I] = {'I', 5, 8, 8},
    [CLASSIC_L] = {'L', 1, 13, 5},
    [CLASSIC_S] = {'S', 0, UINT32_MAX, 1},
};

static const char *const names[] = {"start", "count", "unit_size", NULL};

static int parse_number(const char *name, const char *value, u128 *ret, char **error)
{
    u128 number = 0;

    int r = u128_parse(value, &number);
    if (r == -EINVAL)
        return fail(error, -EINVAL,
                    "%s is \"%s\", which is not a whole number; write it like 1000000 or 2^71+5",
                    name, value);
    if (r < 0 || number == 0 || number > COLLATZ_LAST)
        return fail(error, -EINVAL, "%s is %s, which is out of range; give 1 to 2^96", name, value);
    *ret = number;
    return 0;
}

static int check_parameter(const char *name, const char *value, char **error)
{
    u128 number;

    for (const char *const *known = names; *known; known++)
        if (text_equal(*known, name))
            return parse_number(name, value, &number, error);
    return fail(error, -EINVAL, "collatz has no parameter \"%s\"; use start, count or unit_size",
                name);
}

/* Leaves `*number` as it is if the parameter is not given. */
static int read_parameter(char *const *parameters, const char *name, u128 *number, char **error)
{
    const char *value = strv_get(parameters, name);

    return value ? parse_number(name, value, number, error) : 0;
}

static int range(char *const *parameters, struct kernel_range *ret, char **error)
{
    u128 start = DEFAULT_START;
    u128 count = 0;
    u128 unit_size = 0;

    if (read_parameter(parameters, "start", &start, error) < 0 ||
        read_parameter(parameters, "count", &count, error) < 0 ||
        read_parameter(parameters, "unit_size", &unit_size, error) < 0)
        return -EINVAL;

    u128 room = COLLATZ_LAST + 1 - start;
    if (count > room)
        return fail(error, -EINVAL, "the window goes past 2^96; lower start, or count to %s",
                    u128_text(room).text);
    *ret = (struct kernel_range){start, start + (count ?: room), unit_size};
    return 0;
}

static int parse_classic(const char *word, uint32_t *values, bool *given, char **error)
{
    enum classic_letter which = CLASSIC_I;

    while (which < N_CLASSIC && classic[which].letter != toupper((unsigned char)word[0]))
        which++;
    if (which == N_CLASSIC || !word[1] || word[1 + strspn(word + 1, "0123456789")])
        return fail(error, -EINVAL,
                    "collatz has no argument \"%s\"; give L, I or S, each with its number and "
                    "no space, as in \"L13 I8 S1\"",
                    word);

    char letter = classic[which].letter;
    unsigned long long value = strtoull(word + 1, NULL, 10);
    if (value < classic[which].min || value > classic[which].max)
        return fail(error, -EINVAL, "%s is out of range; give %c%" PRIu32 " to %c%" PRIu32, word,
                    letter, classic[which].min, letter, classic[which].max);
    if (given[which])
        return fail(error, -EINVAL, "%c is given twice; keep one", letter);
    values[which] = (uint32_t)value;
    given[which] = true;
    return 0;
}

int collatz_parse_args(char *const *args, struct collatz_args *ret, char **error)
{
    uint32_t values[N_CLASSIC];
    bool given[N_CLASSIC] = {false};

    for (size_t i = 0; i < N_CLASSIC; i++)
        values[i] = classic[i].usual;
    STRV_FOREACH(word, args) {
        int r = parse_classic(*word, values, given, error);
        if (r < 0)
            return r;
    }

    bool has_shape = given[CLASSIC_I] || given[CLASSIC_L];
    *ret = (struct collatz_args){
        .launch_bits = has_shape ? 2 * values[CLASSIC_I] + values[CLASSIC_L] : 0,
        .has_sleep = given[CLASSIC_S],
        .sleep_msec = values[CLASSIC_S],
    };
    return 0;
}

static int check_args(char *const *args, char **error)
{
    struct collatz_args parsed;

    return collatz_parse_args(args, &parsed, error);
}

const struct kernel_info collatz_info = {
    .name = "collatz",
    .rate_unit = "numbers/s",
    .parameters = names,
    .record_measure = "max_delay",
    .record_place = "first_n",
    .check_parameter = check_parameter,
    .check_args = check_args,
    .range = range,
};
