/* Programs that a profile's jobs need and this machine lacks. */
#pragma once

#include "supervisor/profile/profile.h"

/* Prints a line for each. Those that depend on a slot or on a job's own PATH are not sought. */
void missing_programs_print(const struct profile *profile);
