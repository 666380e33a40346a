/* SETI@home's MultiBeam search, version 8. */
#pragma once

#include "kernels/runtime/kernel.h"

extern const struct kernel multibeam_kernel;
