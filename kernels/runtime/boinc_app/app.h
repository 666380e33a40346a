/*
 * A kernel as a BOINC application. Its unit is given as KEY=VALUE words on the work unit's command
 * line or in the input file "in", and its result goes to "out" as one line of JSON.
 */
#pragma once

/* Ends the process. */
_Noreturn void app_main(const char *kernel, char **argv);
