/* What a profile may say about MultiBeam. The supervisor links this, so nothing here computes. */
#pragma once

#include "kernels/api/catalog.h"

extern const struct kernel_info multibeam_info;

/* Who does the transforms on CUDA: the values of the tunable `fft`, and of the one argument. */
extern const char *const mb_fft_names[];
