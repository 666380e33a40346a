/* Sets of logical cpus, as plain values. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define CPUS_MAX 4096

/* The bits lie as sched_setaffinity() wants them. */
struct cpuset {
    uint64_t words[CPUS_MAX / 64];
};

#define CPUSET_FOREACH(cpu, set) \
    for (int cpu = cpuset_next(set, 0); cpu >= 0; cpu = cpuset_next(set, cpu + 1)) /* NOLINT */

void cpuset_add(struct cpuset *set, unsigned cpu);
void cpuset_remove(struct cpuset *set, unsigned cpu);
bool cpuset_has(const struct cpuset *set, unsigned cpu);
unsigned cpuset_count(const struct cpuset *set);
bool cpuset_equal(const struct cpuset *a, const struct cpuset *b);
bool cpuset_overlaps(const struct cpuset *a, const struct cpuset *b);
void cpuset_unite(struct cpuset *set, const struct cpuset *other);
void cpuset_intersect(struct cpuset *set, const struct cpuset *other);

/* The lowest member that is `from` or more, or -1. */
int cpuset_next(const struct cpuset *set, int from);

/* Reads "0-3,8", with commas or spaces. -ERANGE for a cpu past CPUS_MAX, else -EINVAL. */
int cpuset_parse(const char *text, struct cpuset *ret);

/* Allocates "0-3,8", or "" for the empty set. */
char *cpuset_format(const struct cpuset *set);

/* The cpus that this process may run on. */
int cpuset_allowed(struct cpuset *ret);
