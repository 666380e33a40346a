/*
 * SIGTERM and SIGINT. They end the process at once, with status 0, except while it has work to
 * save. So a stop never waits for a compiler, or for a driver that hangs.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Call before any thread starts. Without it the signals act as usual. */
int stop_watch(void);

/* From now on a signal is only noted. */
void stop_defer(void);

/* The work is saved. If a signal came meanwhile, the process ends here. */
void stop_allow(void);

/* Hides a request for that long, so that a last piece of work can use a device. */
void stop_postpone(uint64_t usec);

bool stop_requested(void);

/* Sleeps, but not past a request to stop. */
void stop_sleep(uint64_t usec);
