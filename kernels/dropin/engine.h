/* Runs a struct crunchbox_kernel as the worker's struct kernel, and believes little that it says.
 */
#pragma once

#include "kernels/runtime/kernel.h"

/* The members that make and drive an engine. The kernel in its setup must be a struct dropin's. */
extern const struct kernel dropin_engine;
