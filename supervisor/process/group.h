/* The processes of one task, as a cgroup holds them (cgroup.c) or as we track them (family.c). */
#pragma once

#include "lib/child/proc.h"
#include "supervisor/process/task.h"

struct group {
    const struct group_ops *ops;
};

struct group_ops {
    /* As fork(), with the child in the group. */
    pid_t (*fork)(struct group *group);
    void (*list)(struct group *group, struct pids *pids);
    bool (*is_empty)(struct group *group);
    uint64_t (*cpu_usec)(struct group *group);

    /* These two may be repeated, to catch what one call missed. */
    void (*kill)(struct group *group);
    void (*set_frozen)(struct group *group, bool frozen);

    void (*free)(struct group *group);

    /* NULL where the kernel enforces nothing. */
    void (*set_limits)(struct group *group, const struct task_limits *limits);
    bool (*ran_out_of_memory)(struct group *group);
};
