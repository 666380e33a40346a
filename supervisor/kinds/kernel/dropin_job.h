/*
 * Reading a job that uses the folder of drop-ins. What is there can change while the profile does
 * not, so a fault that depends on it is a warning, and stops that job alone.
 */
#pragma once

#include "supervisor/profile/parser.h"

extern const char *const dropin_job_extra_keys[];

/* Whether its kernel is to be sought among the drop-ins. */
bool dropin_job_is(const struct profile *profile, const struct job *job);

void dropin_job_read(struct parser *parser, struct job *job);

/* Sets the stamps of any kernel job that has been read: a built-in kernel may have variants. */
void dropin_job_stamp(struct parser *parser, struct job *job);
