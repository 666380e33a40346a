/* This runs once for each unit, so it is plain, and in double precision. */
#include "kernels/multibeam/flatten.h"

#include <complex.h>
#include <errno.h>
#include <math.h>

#include "lib/base/alloc.h"
#include "lib/base/log.h"

/* Of a chunk's mean power. Anything weaker is the transform's rounding, not noise. */
#define NOISE_FLOOR 1e-12

struct chunk {
    size_t size;
    double complex *values;
    double complex *roots; /* exp(+2 pi i k / size), for the first half of the k. */
    double *sums;          /* Of the powers below each bin, from the most negative frequency. */
};

/* Without C's care for infinities. */
static double complex times(double complex a, double complex b)
{
    return mb_complex(creal(a) * creal(b) - cimag(a) * cimag(b),
                      creal(a) * cimag(b) + cimag(a) * creal(b));
}

/* With a positive exponent. It leaves bin k at the index that is k with its bits reversed. */
static void to_frequency(const struct chunk *chunk)
{
    for (size_t half = chunk->size / 2, step = 1; half > 0; half /= 2, step *= 2) {
        for (double complex *a = chunk->values; a < chunk->values + chunk->size; a += 2 * half) {
            for (size_t i = 0; i < half; i++) {
                double complex difference = a[i] - a[i + half];

                a[i] += a[i + half];
                a[i + half] = times(difference, chunk->roots[i * step]);
            }
        }
    }
}

/* Undoes to_frequency(), but for a factor of `size`. */
static void to_time(const struct chunk *chunk)
{
    for (size_t half = 1, step = chunk->size / 2; step > 0; half *= 2, step /= 2) {
        for (double complex *a = chunk->values; a < chunk->values + chunk->size; a += 2 * half) {
            for (size_t i = 0; i < half; i++) {
                double complex turned = times(a[i + half], conj(chunk->roots[i * step]));

                a[i + half] = a[i] - turned;
                a[i] += turned;
            }
        }
    }
}

/* For each bin from the most negative frequency, where to_frequency() leaves it. */
static uint32_t *list_places(size_t size)
{
    uint32_t *places = xcalloc(size, sizeof(*places));

    places[0] = 1;
    for (size_t filled = 1; filled < size; filled *= 2)
        for (size_t i = 0; i < filled; i++)
            places[filled + i] = places[i] ^ (uint32_t)(size / 2 / filled);
    return places;
}

static bool level(const struct chunk *chunk, const uint32_t *places, size_t boxcar)
{
    for (size_t bin = 0; bin < chunk->size; bin++) {
        double complex value = chunk->values[places[bin]];

        chunk->sums[bin + 1] = chunk->sums[bin] + creal(times(value, conj(value)));
    }

    double least = NOISE_FLOOR * chunk->sums[chunk->size] / (double)chunk->size;
    for (size_t bin = 0; bin < chunk->size; bin++) {
        size_t first = MIN(MAX(bin + 1, boxcar / 2) - boxcar / 2, chunk->size - boxcar);
        double mean = (chunk->sums[first + boxcar] - chunk->sums[first]) / (double)boxcar;

        if (mean <= least)
            return false;
        chunk->values[places[bin]] *= 1 / (sqrt(mean / 2) * (double)chunk->size);
    }
    return true;
}

int mb_flatten(const struct mb_header *header, struct mb_sample *samples, char **error)
{
    size_t size = header->bsmooth_chunk_size;
    CLEANUP(freep) double complex *values = xcalloc(size, sizeof(*values));
    CLEANUP(freep) double complex *roots = xcalloc(size / 2, sizeof(*roots));
    CLEANUP(freep) double *sums = xcalloc(size + 1, sizeof(*sums));
    CLEANUP(freep) uint32_t *places = list_places(size);
    const struct chunk chunk = {size, values, roots, sums};

    for (size_t k = 0; k < size / 2; k++)
        roots[k] = cexp(mb_complex(0, 2 * M_PI * (double)k / (double)size));

    for (size_t first = 0; first < header->nsamples; first += size) {
        for (size_t i = 0; i < size; i++)
            values[i] = mb_complex(samples[first + i].re, samples[first + i].im);
        to_frequency(&chunk);
        if (!level(&chunk, places, header->bsmooth_boxcar_length))
            return fail(error, -EBADMSG, "has no noise in samples %zu to %zu: they only repeat",
                        first, first + size - 1);
        to_time(&chunk);
        for (size_t i = 0; i < size; i++)
            samples[first + i] = (struct mb_sample){creal(values[i]), cimag(values[i])};
    }
    return 0;
}
