/* The search in eight lanes. The Makefile gives this file alone -mavx2 -mfma. */
#ifdef __x86_64__

#define LANES 8
#include "kernels/multibeam/simd/pair.h"

const struct mb_simd mb_simd_avx2 = {"avx2", LANES, search_pair};

#endif
