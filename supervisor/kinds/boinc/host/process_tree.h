/* A task's process with its descendants: many applications are a wrapper around the real one. */
#pragma once

#include "lib/base/cpuset.h"
#include "lib/child/proc.h"

/* Zero-initialise it. */
struct process_tree {
    struct pids members; /* As last seen. */
    uint64_t listed_usec;
    uint64_t cpu_usec;
    uint64_t starved_usec;
    struct cpuset cpus;
    bool idle_priority;
};

struct process_tree_usage {
    double cpu_s;
    double starved_s;
};

/* What it has used and lacked since the last call. */
struct process_tree_usage process_tree_measure(struct process_tree *tree, pid_t root,
                                               uint64_t now_usec);

void process_tree_signal(struct process_tree *tree, pid_t root, int number);

/* Whether all of it, as last seen, is stopped. */
bool process_tree_is_stopped(const struct process_tree *tree);

/* The roots of the trees that `parent` has started. */
struct pids process_tree_list_children(pid_t parent);

/* Costs nothing unless something has changed. */
void process_tree_place(struct process_tree *tree, pid_t root, const struct cpuset *cpus,
                        bool idle_priority);

void process_tree_clear(struct process_tree *tree);
