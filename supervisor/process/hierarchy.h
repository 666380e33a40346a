/* The part of the cgroup v2 tree that is ours: one group for a run, which holds the tasks' groups.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct hierarchy {
    char *path;
    char **lingering; /* Groups that were not yet empty when their task was freed. */
    bool has_cpuset;
    bool has_cpu;
    bool has_memory;
};

/* Allocates the folder of the v2 cgroup that this process is in. */
int hierarchy_locate(char **ret, char **error);

/*
 * Makes the group of `run` (see mark.h) in `own_path`, and clears away those of earlier runs on its
 * state folder. Moves no other process, and this one only within a group delegated to it alone.
 */
int hierarchy_new(const char *own_path, uint64_t run, struct hierarchy **ret, char **error);

/* Kills all that is in a group and removes it with its sub-groups. False if some process remains.
 */
bool hierarchy_remove(const char *path, uint64_t deadline_usec);

void hierarchy_free(struct hierarchy *hierarchy);

/* For the files of the group at `path`. */
int hierarchy_write(const char *path, const char *file, const char *text);
int hierarchy_open(const char *path, const char *file);
uint64_t hierarchy_number(const char *path, const char *file, const char *key);
