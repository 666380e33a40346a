/*
 * Tracks descendants without cgroups. Linux hands out pids in order and publishes the last one, so
 * a census looks only at the numbers used lately: on a quiet rig, at none.
 */
#include "supervisor/process/family.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <signal.h>
#include <sys/queue.h>
#include <sys/vfs.h>

#include "lib/base/alloc.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"

/* A pid is taken before its process can be seen, so each is looked at again after this long. */
#define SETTLE_USEC (500 * USEC_PER_MSEC)
/* Past either of these the pids may have gone full circle, or listing /proc is cheaper. */
#define GAP_MAX_USEC (10 * USEC_PER_SEC)
#define GAP_MAX_PIDS 4096
/* Bounds the chase after processes that fork as fast as we look. */
#define ROUNDS_MAX 8
#define OPEN_MEMBERS_MAX 4

struct member {
    pid_t pid;
    int stat_fd; /* Kept open for the first few of a family, else -1. */
    struct proc_stat seen;
};

struct family {
    struct group group;
    LIST_ENTRY(family) link;
    struct census *census;
    struct mark mark;
    pid_t session;          /* 0 once that number could be someone else's. */
    struct member *members; /* Oldest first. */
    size_t n_members;
    uint64_t cpu_usec;
    uint64_t owed_usec; /* Counted for members that just vanished, and due in a parent's total. */
};

struct census {
    LIST_HEAD(, family) families;
    int loadavg_fd;
    pid_t settled_pid; /* Those up to here need no further look. */
    pid_t recent_pid;
    uint64_t recent_usec;
};

static pid_t last_pid(const struct census *census)
{
    char text[128];

    proc_read_fd(census->loadavg_fd, text, sizeof(text));

    const char *space = strrchr(text, ' ');
    return space ? (pid_t)strtol(space, NULL, 10) : 0;
}

struct census *census_new(void)
{
    struct census *census = NEW(struct census);
    struct statfs filesystem;

    /* Containers may mount a made-up file here. */
    census->loadavg_fd = open("/proc/loadavg", O_RDONLY | O_CLOEXEC);
    if (fstatfs(census->loadavg_fd, &filesystem) < 0 || filesystem.f_type != PROC_SUPER_MAGIC)
        closep(&census->loadavg_fd);
    census->settled_pid = last_pid(census);
    census->recent_pid = census->settled_pid;
    census->recent_usec = clock_now_usec();
    return census;
}

void census_free(struct census *census)
{
    if (!census)
        return;
    closep(&census->loadavg_fd);
    free(census);
}

static void adopt(struct family *family, pid_t pid)
{
    struct proc_stat status;
    clockid_t clock;

    for (size_t i = 0; i < family->n_members; i++)
        if (family->members[i].pid == pid)
            return;
    /* Threads take numbers from the same series, but have no process clock. */
    if (clock_getcpuclockid(pid, &clock) != 0)
        return;

    CLEANUP(closep) int fd = proc_stat_open(pid);
    if (proc_stat_read(fd, &status) < 0)
        return;
    if (family->n_members >= OPEN_MEMBERS_MAX)
        closep(&fd);
    *ARRAY_APPEND(family->members, family->n_members) =
        (struct member){pid, TAKE_FD(fd), {.start_ticks = status.start_ticks}};
}

static void examine(struct census *census, pid_t pid)
{
    pid_t session = getsid(pid);

    if (session <= 0)
        return;

    struct mark mark = mark_of(pid);
    for (struct family *f = LIST_FIRST(&census->families); f; f = LIST_NEXT(f, link))
        if (session == f->session || (mark.run == f->mark.run && mark.task == f->mark.task))
            adopt(f, pid);
}

static void examine_all(struct census *census)
{
    CLEANUP(pids_clear) struct pids all = {0};

    proc_list_all(&all);
    for (size_t i = 0; i < all.count; i++)
        examine(census, all.items[i]);
}

static void census_take(struct census *census)
{
    uint64_t now_usec = clock_now_usec();
    pid_t from = census->settled_pid;
    pid_t last = last_pid(census);

    if (last == 0 || last < from || last - from > GAP_MAX_PIDS ||
        now_usec - census->recent_usec > GAP_MAX_USEC) {
        examine_all(census);
        from = last;
    }
    if (now_usec - census->recent_usec >= SETTLE_USEC) {
        census->settled_pid = census->recent_pid;
        census->recent_pid = last;
        census->recent_usec = now_usec;
    }
    /* Go on until no more are born: one that forks and ends at once would else slip by. */
    for (int round = 0; round < ROUNDS_MAX && from < last; round++) {
        while (from < last)
            examine(census, ++from);
        last = last_pid(census);
    }
}

static bool read_member(const struct member *member, struct proc_stat *ret)
{
    int r =
        member->stat_fd >= 0 ? proc_stat_read(member->stat_fd, ret) : proc_stat(member->pid, ret);

    return r == 0 && ret->start_ticks == member->seen.start_ticks;
}

static uint64_t growth(uint64_t before, uint64_t after)
{
    return after > before ? after - before : 0;
}

/*
 * Forgets members that are gone, and counts CPU time. Children too brief to be seen show only in
 * what their parent has reaped, but so do those that were counted while they lived.
 */
static void review(struct family *family)
{
    uint64_t reaped_usec = 0;
    uint64_t vanished_usec = 0;
    size_t kept = 0;

    for (size_t i = 0; i < family->n_members; i++) {
        struct member member = family->members[i];
        struct proc_stat now = {0};

        if (!read_member(&member, &now)) {
            vanished_usec += member.seen.own_usec + member.seen.reaped_usec;
            if (member.pid == family->session)
                family->session = 0;
            closep(&member.stat_fd);
            continue;
        }
        family->cpu_usec += growth(member.seen.own_usec, now.own_usec);
        reaped_usec += growth(member.seen.reaped_usec, now.reaped_usec);
        member.seen = now;
        family->members[kept++] = member;
    }
    family->n_members = kept;

    /* A debt lapses after one more review: an orphan's time never reaches a member. */
    uint64_t owed_usec = family->owed_usec + vanished_usec;
    family->cpu_usec += growth(owed_usec, reaped_usec);
    family->owed_usec = MIN(vanished_usec, growth(reaped_usec, owed_usec));
}

static struct family *refreshed(struct group *group)
{
    struct family *family = (struct family *)group;

    census_take(family->census);
    review(family);
    return family;
}

static pid_t family_fork(struct group *group)
{
    struct family *family = (struct family *)group;
    pid_t pid = fork();

    if (pid > 0) {
        family->session = pid;
        adopt(family, pid);
    }
    return pid;
}

static void family_list(struct group *group, struct pids *pids)
{
    const struct family *family = refreshed(group);

    for (size_t i = 0; i < family->n_members; i++)
        if (!family->members[i].seen.ended)
            pids_add(pids, family->members[i].pid);
}

static bool family_is_empty(struct group *group)
{
    CLEANUP(pids_clear) struct pids living = {0};

    family_list(group, &living);
    /* The last member may have forked between the census and its end. */
    if (living.count == 0)
        family_list(group, &living);
    return living.count == 0;
}

static uint64_t family_cpu_usec(struct group *group)
{
    struct family *family = (struct family *)group;

    /* One census serves all the tasks that are asked in a row. */
    if (clock_now_usec() - family->census->recent_usec >= SETTLE_USEC)
        census_take(family->census);
    review(family);
    return family->cpu_usec;
}

/* Parents come first, so that none sees its child stop or die and starts another. */
static void halt(struct group *group, int number)
{
    struct family *family = refreshed(group);
    size_t done = 0;

    /* This much is atomic, however fast they fork. */
    if (family->session > 0)
        killpg(family->session, number);
    for (int round = 0; round < ROUNDS_MAX && done < family->n_members; round++) {
        while (done < family->n_members)
            kill(family->members[done++].pid, number);
        census_take(family->census);
    }
}

static void family_kill(struct group *group)
{
    halt(group, SIGKILL);
}

static void family_set_frozen(struct group *group, bool frozen)
{
    if (frozen) {
        halt(group, SIGSTOP);
        return;
    }

    const struct family *family = refreshed(group);
    for (size_t i = family->n_members; i > 0; i--)
        kill(family->members[i - 1].pid, SIGCONT);
}

static void family_free(struct group *group)
{
    struct family *family = (struct family *)group;

    LIST_REMOVE(family, link);
    for (size_t i = 0; i < family->n_members; i++)
        closep(&family->members[i].stat_fd);
    free(family->members);
    free(family);
}

struct group *family_new(struct census *census, struct mark mark)
{
    static const struct group_ops ops = {
        .fork = family_fork,
        .list = family_list,
        .is_empty = family_is_empty,
        .cpu_usec = family_cpu_usec,
        .kill = family_kill,
        .set_frozen = family_set_frozen,
        .free = family_free,
    };
    struct family *family = NEW(struct family);

    family->group.ops = &ops;
    family->census = census;
    family->mark = mark;
    LIST_INSERT_HEAD(&census->families, family, link);
    return &family->group;
}
