/*
 * A science program that mostly sleeps. It takes a step each second, keeps a child that has left
 * its session, and exits with 0 after some steps. Files in the folder $SOAK_RIG steer it:
 *
 *   calm       it does not finish
 *   dry-PCI    on that card it is out of work, unless it has borrowed the slot
 *   sick-PCI   on that card it fails
 *
 * SIGUSR1 makes it hang, deaf to SIGTERM. If another copy still has its directory, it adds a line
 * to the file "doubled".
 */
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "lib/base/alloc.h"

#define STEPS_MIN 10
#define STEPS_SPREAD 20

static char *path_of(const char *name, const char *ending)
{
    return xasprintf("%s/%s%s", getenv("SOAK_RIG"), name, ending);
}

static bool is_told(const char *name, const char *ending)
{
    CLEANUP(freep) char *path = path_of(name, ending);

    return access(path, F_OK) == 0;
}

static _Noreturn void hang(int signal_number)
{
    signal(SIGTERM, SIG_IGN);
    for (;;)
        pause();
}

/* The child inherits the lock, so it is held until the whole task has gone. */
static void claim_directory(void)
{
    CLEANUP(freep) char *path = path_of("doubled", "");
    CLEANUP(freep) char *directory = getcwd(NULL, 0);

    if (flock(open(".", O_RDONLY | O_DIRECTORY), LOCK_EX | LOCK_NB) < 0)
        dprintf(open(path, O_WRONLY | O_CREAT | O_APPEND, 0600), "%s\n", directory);
}

/* The child is born with its name: one that is paused at birth must not be counted as a task. */
static void leave_child(void)
{
    prctl(PR_SET_NAME, "soak-child");
    if (fork() != 0) {
        prctl(PR_SET_NAME, "soak-sleeper");
        return;
    }
    setsid();
    hang(0);
}

/* On a full disk the file stands still, as a real program's does. */
static void show_step(int step)
{
    int fd = open("steps", O_WRONLY | O_CREAT | O_TRUNC, 0600);

    dprintf(fd, "step %d\n", getpid() % 1000 * 1000 + step);
    close(fd);
    dprintf(STDOUT_FILENO, "step %d\n", step);
}

int main(int argc, char **argv)
{
    const char *pci = getenv("SOAK_PCI") ?: "";
    bool has_borrowed = argc > 1 && strcmp(argv[1], "borrowed") == 0;
    int n_steps = STEPS_MIN + getpid() % STEPS_SPREAD;

    signal(SIGUSR1, hang);
    claim_directory();
    leave_child();
    for (int step = 1; step <= n_steps || is_told("calm", ""); step++) {
        if (is_told("sick-", pci))
            return EXIT_FAILURE;
        if (!has_borrowed && is_told("dry-", pci))
            return puts("no work") < 0;
        show_step(step);
        sleep(1);
    }
    return EXIT_SUCCESS;
}
