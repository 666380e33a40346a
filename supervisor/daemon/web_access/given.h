/* Collecting the values that programs are given, so that they are masked if they come back. */
#pragma once

#include "supervisor/profile/profile.h"
#include "supervisor/store/logs/secrets.h"

/* Adds those of a profile that is in force. */
void given_add_profile(struct secrets *secrets, const struct profile *profile);

/* Adds those of our own environment, which programs inherit. */
void given_add_inherited(struct secrets *secrets, char *const *environment);
