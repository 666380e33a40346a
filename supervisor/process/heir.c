/* Choosing a task's next main processes. */
#include "supervisor/process/heir.h"

#include <time.h>
#include <unistd.h>

#define JUST_STARTED_SEC 2

/* A logger or a monitor uses less of the task's CPU time than one part in this many. */
#define HELPER_PARTS 20

static bool has_just_started(const struct proc_stat *status)
{
    double started_s = (double)status->start_ticks / (double)sysconf(_SC_CLK_TCK);
    struct timespec now;

    clock_gettime(CLOCK_BOOTTIME, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9 < started_s + JUST_STARTED_SEC;
}

void heirs_find(const struct pids *living, uint64_t task_cpu_usec, struct pids *heirs)
{
    uint64_t living_usec = 0;
    uint64_t most_usec = 0;
    bool is_launch = false;

    for (size_t i = 0; i < living->count; i++) {
        struct proc_stat status = {0};

        if (proc_stat(living->items[i], &status) < 0 || status.ended)
            continue;

        uint64_t cpu_usec = status.own_usec + status.reaped_usec;
        living_usec += cpu_usec;
        if (status.parent != getpid())
            continue;
        is_launch |= has_just_started(&status);
        pids_add(heirs, living->items[i]);
        if (cpu_usec > most_usec) {
            heirs->items[heirs->count - 1] = heirs->items[0];
            heirs->items[0] = living->items[i];
            most_usec = cpu_usec;
        }
    }
    if (!is_launch && living_usec <= task_cpu_usec / HELPER_PARTS)
        pids_clear(heirs);
}
