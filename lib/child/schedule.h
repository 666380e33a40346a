/* Where a task's threads run, and at what priority. */
#pragma once

#include "lib/base/cpuset.h"
#include "lib/child/proc.h"

/* For one thread, or with 0 for this one. Leaving SCHED_IDLE takes root or an RLIMIT_NICE of 20. */
int schedule_set_cpus(pid_t thread, const struct cpuset *cpus);
int schedule_set_idle(pid_t thread, bool idle);

/*
 * Desktop kernels share a cpu evenly between sessions, whatever their threads' priorities. This
 * sets the weight of the session of `pid`. -EAGAIN: only root may do so more than ten times a
 * second.
 */
int schedule_set_session_idle(pid_t pid, bool idle);
