/* The Collatz delay search. */
#pragma once

#include "kernels/runtime/kernel.h"

extern const struct kernel collatz_kernel;
