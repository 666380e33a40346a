/* Choosing a task's next main process. */
#include "process/heir.h"

#include <time.h>
#include <unistd.h>

#define JUST_STARTED_SEC 10

static bool has_just_started(const struct proc_stat *status)
{
    struct timespec now;

    clock_gettime(CLOCK_BOOTTIME, &now);
    return status->start_ticks / (uint64_t)sysconf(_SC_CLK_TCK) + JUST_STARTED_SEC >
           (uint64_t)now.tv_sec;
}

pid_t heir_find(const struct pids *living, uint64_t task_cpu_usec)
{
    uint64_t living_usec = 0;
    uint64_t best_usec = 0;
    bool is_launch = false;
    pid_t best = 0;

    for (size_t i = 0; i < living->count; i++) {
        struct proc_stat status = {0};

        if (proc_stat(living->items[i], &status) < 0 || status.ended)
            continue;

        uint64_t cpu_usec = status.own_usec + status.reaped_usec;
        living_usec += cpu_usec;
        if (status.parent != getpid())
            continue;
        is_launch |= has_just_started(&status);
        if (best == 0 || cpu_usec > best_usec) {
            best = living->items[i];
            best_usec = cpu_usec;
        }
    }
    return is_launch || living_usec > task_cpu_usec / 2 ? best : 0;
}
