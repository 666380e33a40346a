/* Unsigned 128-bit integers as text. */
#include "lib/base/u128.h"

#include <ctype.h>
#include <errno.h>
#include <stdbool.h>
#include <string.h>

static int scan_decimal(const char **cursor, u128 *ret)
{
    const char *at = *cursor + strspn(*cursor, " ");
    u128 value = 0;

    if (!isdigit((unsigned char)*at))
        return -EINVAL;
    for (; isdigit((unsigned char)*at); at++)
        if (__builtin_mul_overflow(value, 10, &value) ||
            __builtin_add_overflow(value, *at - '0', &value))
            return -ERANGE;
    *cursor = at + strspn(at, " ");
    *ret = value;
    return 0;
}

static int scan_power(const char **cursor, u128 *ret)
{
    u128 base;
    u128 exponent = 1;
    u128 value = 1;

    int r = scan_decimal(cursor, &base);
    if (r == 0 && **cursor == '^') {
        (*cursor)++;
        r = scan_decimal(cursor, &exponent);
    }
    if (r < 0)
        return r;
    if (exponent > 128)
        return -ERANGE;
    for (; exponent > 0; exponent--)
        if (__builtin_mul_overflow(value, base, &value))
            return -ERANGE;
    *ret = value;
    return 0;
}

int u128_parse(const char *text, u128 *ret)
{
    bool subtract = false;
    u128 sum = 0;

    for (;;) {
        u128 term;

        int r = scan_power(&text, &term);
        if (r < 0)
            return r;
        if (subtract ? __builtin_sub_overflow(sum, term, &sum)
                     : __builtin_add_overflow(sum, term, &sum))
            return -ERANGE;
        if (*text == '\0')
            break;
        if (*text != '+' && *text != '-')
            return -EINVAL;
        subtract = *text++ == '-';
    }
    *ret = sum;
    return 0;
}

struct u128_text u128_text(u128 value)
{
    struct u128_text result;
    char *start = result.text + sizeof(result.text);

    *--start = '\0';
    do {
        *--start = (char)('0' + value % 10);
        value /= 10;
    } while (value > 0);
    memmove(result.text, start, strlen(start) + 1);
    return result;
}
