/* Finding, signalling and measuring a task's processes. */
#include "supervisor/kinds/boinc/host/process_tree.h"

#include <signal.h>

#include "lib/base/alloc.h"
#include "lib/base/clock.h"
#include "lib/child/schedule.h"
#include "supervisor/kinds/boinc/host/task_folder.h"
#include "supervisor/process/descendants.h"

/* Listing reads all of /proc, so measurements make do with a list this old. */
#define LIST_AGE_USEC (20 * USEC_PER_SEC)

/* A process whose parent has ended is our child. Its folder still says whose it is. */
static void add_orphans(struct process_tree *tree, const struct process_table *table, pid_t root)
{
    int folder = task_folder_of(root);
    pid_t host = getpid();

    for (size_t i = 0; folder >= 0 && i < table->pids.count; i++) {
        pid_t pid = table->pids.items[i];

        if (table->stats[i].parent == host && pid != root && task_folder_of(pid) == folder)
            descendants_list(table, pid, &tree->members);
    }
}

static void list_members(struct process_tree *tree, pid_t root)
{
    CLEANUP(process_table_clear) struct process_table table = process_table_read();

    pids_clear(&tree->members);
    descendants_list(&table, root, &tree->members);
    add_orphans(tree, &table, root);
    tree->listed_usec = clock_now_usec();
}

/* Raises a total to `value`, and returns by how many seconds. */
static double raise_total(uint64_t *total_usec, uint64_t value_usec)
{
    uint64_t gain_usec = value_usec - MIN(value_usec, *total_usec);

    *total_usec += gain_usec;
    return usec_to_seconds(gain_usec);
}

struct process_tree_usage process_tree_measure(struct process_tree *tree, pid_t root,
                                               uint64_t now_usec)
{
    bool is_first = tree->members.count == 0;
    uint64_t cpu_usec = 0;
    uint64_t starved_usec = 0;

    if (is_first || now_usec > tree->listed_usec + LIST_AGE_USEC)
        list_members(tree, root);
    for (size_t i = 0; i < tree->members.count; i++) {
        struct proc_stat status;

        if (proc_stat(tree->members.items[i], &status) < 0)
            continue;
        cpu_usec += status.own_usec + status.reaped_usec;
        starved_usec += proc_waited_usec(tree->members.items[i]);
    }

    struct process_tree_usage gain = {
        .cpu_s = raise_total(&tree->cpu_usec, cpu_usec),
        .starved_s = raise_total(&tree->starved_usec, starved_usec),
    };
    /* A task that the client had put aside brings its past with it. */
    return is_first ? (struct process_tree_usage){0} : gain;
}

void process_tree_signal(struct process_tree *tree, pid_t root, int number)
{
    /* Stopped, it can neither fork nor die and orphan its children while they are sought. */
    if (number != SIGCONT)
        kill(root, SIGSTOP);
    list_members(tree, root);
    for (size_t i = 0; i < tree->members.count; i++)
        kill(tree->members.items[i], number);
}

bool process_tree_is_stopped(const struct process_tree *tree)
{
    for (size_t i = 0; i < tree->members.count; i++) {
        struct proc_stat status;

        if (proc_stat(tree->members.items[i], &status) == 0 && !status.stopped && !status.ended)
            return false;
    }
    return true;
}

struct pids process_tree_list_children(pid_t parent)
{
    CLEANUP(process_table_clear) struct process_table table = process_table_read();
    struct pids children = {0};

    for (size_t i = 0; i < table.pids.count; i++)
        if (parent > 0 && table.stats[i].parent == parent)
            pids_add(&children, table.pids.items[i]);
    return children;
}

void process_tree_place(struct process_tree *tree, pid_t root, const struct cpuset *cpus,
                        bool idle_priority)
{
    CLEANUP(pids_clear) struct pids threads = {0};
    bool changes_priority = idle_priority != tree->idle_priority;

    if (cpuset_count(cpus) == 0 || (cpuset_equal(cpus, &tree->cpus) && !changes_priority))
        return;
    tree->cpus = *cpus;
    tree->idle_priority = idle_priority;
    list_members(tree, root);
    for (size_t i = 0; i < tree->members.count; i++)
        proc_list_threads(tree->members.items[i], &threads);
    for (size_t i = 0; i < threads.count; i++) {
        schedule_set_cpus(threads.items[i], cpus);
        if (changes_priority)
            schedule_set_idle(threads.items[i], idle_priority);
    }
}

void process_tree_clear(struct process_tree *tree)
{
    pids_clear(&tree->members);
}
