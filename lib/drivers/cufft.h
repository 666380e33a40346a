/*
 * The part of cuFFT that we call, declared here so that building needs no toolkit. It works in the
 * thread's current CUDA context, and queues its work behind our own launches.
 */
#pragma once

#include "lib/drivers/cuda.h"

#define CUFFT_POSITIVE_EXPONENT 1 /* Its CUFFT_INVERSE, which does not normalise. */

/* Each returns 0 or a cufftResult. */
struct cufft {
    int (*create)(int *ret_plan);
    int (*set_auto_allocation)(int plan, int is_automatic);
    int (*make_plan)(int plan, int rank, int *lengths, int *in_embedding, int in_stride,
                     int in_distance, int *out_embedding, int out_stride, int out_distance,
                     int type, int count, size_t *ret_work_size);
    int (*set_work_area)(int plan, cuda_pointer area);
    int (*execute)(int plan, cuda_pointer from, cuda_pointer to, int direction);
    int (*destroy)(int plan);
};

/*
 * Loads the newest cuFFT that can make a plan on the current card. Fails with -ENOENT if none is
 * installed.
 */
int cufft_load(struct cufft *ret, char **error);

/*
 * Plans `count` complex transforms in single precision that lie end to end. The caller gives the
 * plan a work area of `*ret_work_size` bytes, unless that is 0, and destroys it.
 */
int cufft_plan(const struct cufft *cufft, unsigned length, unsigned count, int *ret_plan,
               size_t *ret_work_size, char **error);

/* Turns a cufftResult into 0, or into -EIO and "cuFFT cannot ACTION: why". */
int cufft_check(int result, const char *action, char **error);
