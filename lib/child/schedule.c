/* Affinity and idle priority. */
#include "lib/child/schedule.h"

#include <errno.h>
#include <sched.h>

#include "lib/base/alloc.h"
#include "lib/base/file.h"

int schedule_set_cpus(pid_t thread, const struct cpuset *cpus)
{
    if (sched_setaffinity(thread, sizeof(cpus->words), (const cpu_set_t *)cpus->words) < 0)
        return -errno;
    return 0;
}

int schedule_set_idle(pid_t thread, bool idle)
{
    if (sched_setscheduler(thread, idle ? SCHED_IDLE : SCHED_OTHER, &(struct sched_param){0}) < 0)
        return -errno;
    return 0;
}

int schedule_set_session_idle(pid_t pid, bool idle)
{
    CLEANUP(freep) char *path = xasprintf("/proc/%d/autogroup", pid);

    return file_write_setting(path, idle ? "19" : "0");
}
