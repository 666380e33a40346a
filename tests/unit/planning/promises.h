/* What docs/placement.md promises of every plan. */
#pragma once

#include "supervisor/plan/plan.h"

/* The first condition that does not hold, or NULL. Its cost grows with the square of the slots. */
const char *promises_find_broken(const struct profile *profile, const struct rig *rig,
                                 const struct plan *plan);
