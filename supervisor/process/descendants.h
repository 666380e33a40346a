/* Who descends from whom, by one reading of /proc. */
#pragma once

#include <stddef.h>

#include "lib/child/proc.h"

struct process_table {
    struct pids pids;
    struct proc_stat *stats; /* In the same order. */
};

struct process_table process_table_read(void);
void process_table_clear(struct process_table *table);

/* Appends `root` and its descendants, parents first. */
void descendants_list(const struct process_table *table, pid_t root, struct pids *pids);

bool descendants_include(const struct pids *pids, pid_t pid);
