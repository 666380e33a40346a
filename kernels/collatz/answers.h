/* What Collatz is tested and measured with. */
#pragma once

#include "kernels/runtime/kernel.h"

extern const struct kernel_class collatz_classes[];

json_t *collatz_answers(const struct kernel *kernel);
