/* A task's process with its descendants: many applications are a wrapper around the real one. */
#pragma once

#include "lib/base/cpuset.h"
#include "lib/child/proc.h"

/* Zero-initialise it. */
struct brood {
    struct pids members; /* As last seen. */
    uint64_t listed_usec;
    uint64_t cpu_usec;
    uint64_t starved_usec;
    struct cpuset cpus;
    bool idle_priority;
};

struct brood_usage {
    double cpu_s;
    double starved_s;
};

/* What it has used and lacked since the last call. */
struct brood_usage brood_measure(struct brood *brood, pid_t root, uint64_t now_usec);

void brood_signal(struct brood *brood, pid_t root, int number);

/* Whether all of it, as last seen, is stopped. */
bool brood_is_stopped(const struct brood *brood);

/* The roots of the broods that `parent` has started. */
struct pids brood_list_children(pid_t parent);

/* Costs nothing unless something has changed. */
void brood_place(struct brood *brood, pid_t root, const struct cpuset *cpus, bool idle_priority);

void brood_clear(struct brood *brood);
