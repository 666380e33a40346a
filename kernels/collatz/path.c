/* The exact wide path. */
#include "kernels/collatz/path.h"

#include <stddef.h>

struct wide {
    uint64_t limbs[PATH_BITS_MAX / 64 + 1]; /* Lowest first, and zero from `length` on. */
    size_t length;
};

static void halve(struct wide *x)
{
    for (size_t i = 0; i < x->length; i++)
        x->limbs[i] = x->limbs[i] >> 1 | x->limbs[i + 1] << 63;
    if (x->limbs[x->length - 1] == 0)
        x->length--;
}

static void triple_plus_one(struct wide *x)
{
    u128 carry = 1;

    for (size_t i = 0; i < x->length; i++) {
        carry += (u128)x->limbs[i] * 3;
        x->limbs[i] = (uint64_t)carry;
        carry >>= 64;
    }
    if (carry)
        x->limbs[x->length++] = (uint64_t)carry;
}

static size_t count_bits(const struct wide *x)
{
    return 64 * x->length - (size_t)__builtin_clzll(x->limbs[x->length - 1]);
}

uint32_t path_delay(u128 n, struct path_limits limits)
{
    struct wide x = {.limbs = {(uint64_t)n, (uint64_t)(n >> 64)}, .length = n >> 64 ? 2 : 1};

    for (uint32_t delay = 0; delay <= limits.steps && count_bits(&x) <= limits.bits; delay++) {
        if (count_bits(&x) == 1)
            return delay;
        if (x.limbs[0] & 1)
            triple_plus_one(&x);
        else
            halve(&x);
    }
    return PATH_UNRESOLVED;
}
