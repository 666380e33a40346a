/* crunchbox-janitor RUN [CGROUP]: waits for its supervisor to die, and kills the tasks it left. */
#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "loop/channel.h"
#include "process/hierarchy.h"
#include "process/mark.h"

#define WAIT_USEC (5 * USEC_PER_SEC)

static void wait_for_end_of_channel(void)
{
    char byte;
    ssize_t count;

    do
        count = read(CHANNEL_FD, &byte, 1);
    while (count > 0 || (count < 0 && errno == EINTR));
}

int main(int argc, char **argv)
{
    CLEANUP(pids_clear) struct pids survivors = {0};
    uint64_t run = argc == 2 || argc == 3 ? strtoull(argv[1], NULL, 16) : 0;
    struct stat channel;

    if (run == 0 || fstat(CHANNEL_FD, &channel) < 0 || !S_ISSOCK(channel.st_mode)) {
        fputs("crunchbox-janitor is started by \"crunchbox run\", not by hand\n", stderr);
        return 2;
    }

    /* A signal meant for all of crunchbox is when we are needed most. */
    signal(SIGTERM, SIG_IGN);
    signal(SIGINT, SIG_IGN);
    signal(SIGHUP, SIG_IGN);
    wait_for_end_of_channel();

    uint64_t deadline_usec = clock_now_usec() + WAIT_USEC;
    if (argc == 3)
        hierarchy_remove(argv[2], deadline_usec);
    mark_sweep(run, MARK_THIS_RUN, deadline_usec, &survivors);
    return survivors.count > 0;
}
