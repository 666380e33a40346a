/*
 * The self-test. answers.json holds what the units of sample.h must give, as worked out in double
 * precision by tests/system/multibeam_reference.py, which shares no code with the search.
 */
#pragma once

#include "kernels/runtime/kernel.h"

/* For struct kernel. */
json_t *mb_answers(const struct kernel *kernel);
int mb_answer_compare(const json_t *answer, const json_t *result, char **error);
