/* Baseline flattening: what makes the noise equally strong across the band. */
#pragma once

#include "kernels/multibeam/payload.h"

/*
 * Works in place, and leaves a mean power near 2 / bsmooth_chunk_size. Fails with -EBADMSG if a
 * part of the band holds no noise to measure.
 */
int mb_flatten(const struct mb_header *header, struct mb_sample *samples, char **error);
