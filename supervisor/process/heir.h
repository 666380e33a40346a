/* Telling a launcher that leaves programs running from a program that leaves a helper behind. */
#pragma once

#include "lib/child/proc.h"

/*
 * Finds the processes that carry on a task of which one has just ended well, the busiest first.
 * They are children of ours by now. There are none unless one was started moments ago, or what is
 * left has done a fair part of the task's work.
 */
void heirs_find(const struct pids *living, uint64_t task_cpu_usec, struct pids *heirs);
