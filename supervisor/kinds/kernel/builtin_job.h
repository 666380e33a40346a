/* Reading a job whose kernel is built in. */
#pragma once

#include "supervisor/profile/parser.h"

const char *const *builtin_job_extra_keys(const struct job *job);
void builtin_job_read(struct parser *parser, struct job *job);

/* As in struct job_kind. */
char *builtin_job_explain_key(const char *name);
