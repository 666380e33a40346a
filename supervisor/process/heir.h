/* Telling a launcher that leaves its program running from a program that leaves a helper behind. */
#pragma once

#include "process/proc.h"

/*
 * The process that carries on a task whose main one has just ended well, or 0. It is a child of
 * ours by now. It was started moments ago, or else what is left has done most of the task's work.
 */
pid_t heir_find(const struct pids *living, uint64_t task_cpu_usec);
