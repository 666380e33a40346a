/* What a job inherits of the supervisor's environment, which may hold anybody's secrets. */
#pragma once

/* More names, or patterns such as MY_*, with spaces between them. */
#define PASS_VARIABLE "CRUNCHBOX_PASS_ENVIRONMENT"

/*
 * Allocates those of `environment` that are known to hold settings of the system and its drivers,
 * those that PASS_VARIABLE names, and those that `argv` uses as $NAME or ${NAME}.
 */
char **environment_for_job(char *const *environment, char *const *argv);
