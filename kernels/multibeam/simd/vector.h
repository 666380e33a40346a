/* Vectors of LANES floats, and packs of as many complex values. */
#pragma once

#include <math.h>
#include <string.h>

#ifdef __SSE2__
#include <immintrin.h>
#endif

#include "kernels/multibeam/simd/simd.h"

#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("GCC unroll 8")

typedef float vec __attribute__((vector_size(4 * LANES)));
typedef int32_t ivec __attribute__((vector_size(4 * LANES)));
typedef uint32_t uvec __attribute__((vector_size(4 * LANES)));
typedef float unaligned_vec __attribute__((vector_size(4 * LANES), aligned(4)));

struct pack {
    vec re;
    vec im;
};

#if LANES == 8
#define LANE_NUMBERS 0, 1, 2, 3, 4, 5, 6, 7
#define EVEN_LANES 0, 2, 4, 6, 8, 10, 12, 14
#define ODD_LANES 1, 3, 5, 7, 9, 11, 13, 15
#define REVERSED_LANES 7, 6, 5, 4, 3, 2, 1, 0
#define MIRRORED_LANES 8, 7, 6, 5, 4, 3, 2, 1
#define LOW_SINGLES 0, 8, 1, 9, 4, 12, 5, 13
#define HIGH_SINGLES 2, 10, 3, 11, 6, 14, 7, 15
#define LOW_TWOS 0, 1, 8, 9, 4, 5, 12, 13
#define HIGH_TWOS 2, 3, 10, 11, 6, 7, 14, 15
#else
#define LANE_NUMBERS 0, 1, 2, 3
#define EVEN_LANES 0, 2, 4, 6
#define ODD_LANES 1, 3, 5, 7
#define REVERSED_LANES 3, 2, 1, 0
#define MIRRORED_LANES 4, 3, 2, 1
#define LOW_SINGLES 0, 4, 1, 5
#define HIGH_SINGLES 2, 6, 3, 7
#define LOW_TWOS 0, 1, 4, 5
#define HIGH_TWOS 2, 3, 6, 7
#endif

#define shuffle __builtin_shufflevector

INLINE vec load(const float *at)
{
    return *(const unaligned_vec *)at;
}

INLINE void store(float *at, vec value)
{
    *(unaligned_vec *)at = value;
}

INLINE vec larger(vec a, vec b)
{
#if LANES == 8
    return _mm256_max_ps(a, b);
#elif defined(__SSE2__)
    return _mm_max_ps(a, b);
#else
    return (vec)(((a > b) & (ivec)a) | (~(a > b) & (ivec)b));
#endif
}

/* A bit for each lane in which a comparison holds. */
INLINE unsigned lanes_where(ivec holds)
{
#if LANES == 8
    return (unsigned)_mm256_movemask_ps((vec)holds);
#elif defined(__SSE2__)
    return (unsigned)_mm_movemask_ps((vec)holds);
#else
    return (holds[0] & 1) | (holds[1] & 2) | (holds[2] & 4) | (holds[3] & 8);
#endif
}

INLINE float sum_of(vec a)
{
#if LANES == 8
    a += shuffle(a, a, 4, 5, 6, 7, 0, 1, 2, 3);
#endif
    a += shuffle(a, a, HIGH_TWOS);
    return a[0] + a[1];
}

INLINE float max_of(vec a)
{
#if LANES == 8
    a = larger(a, shuffle(a, a, 4, 5, 6, 7, 0, 1, 2, 3));
#endif
    a = larger(a, shuffle(a, a, HIGH_TWOS));
    return MAX(a[0], a[1]);
}

/* Of a square of LANES vectors, in place. */
INLINE void transpose(vec *rows)
{
    UNROLL
    for (vec *four = rows; four < rows + LANES; four += 4) {
        vec a = shuffle(four[0], four[1], LOW_SINGLES);
        vec b = shuffle(four[0], four[1], HIGH_SINGLES);
        vec c = shuffle(four[2], four[3], LOW_SINGLES);
        vec d = shuffle(four[2], four[3], HIGH_SINGLES);

        four[0] = shuffle(a, c, LOW_TWOS);
        four[1] = shuffle(a, c, HIGH_TWOS);
        four[2] = shuffle(b, d, LOW_TWOS);
        four[3] = shuffle(b, d, HIGH_TWOS);
    }
#if LANES == 8
    UNROLL
    for (int i = 0; i < 4; i++) {
        vec low = shuffle(rows[i], rows[i + 4], 0, 1, 2, 3, 8, 9, 10, 11);

        rows[i + 4] = shuffle(rows[i], rows[i + 4], 4, 5, 6, 7, 12, 13, 14, 15);
        rows[i] = low;
    }
#endif
}

INLINE struct pack plus(struct pack a, struct pack b)
{
    return (struct pack){a.re + b.re, a.im + b.im};
}

INLINE struct pack minus(struct pack a, struct pack b)
{
    return (struct pack){a.re - b.re, a.im - b.im};
}

INLINE struct pack times(struct pack a, struct pack b)
{
    return (struct pack){a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

INLINE struct pack times_root(struct pack a, struct mb_sample b)
{
    return (struct pack){a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

INLINE vec power_of(struct pack a)
{
    return a.re * a.re + a.im * a.im;
}
