/* Stands in for tasks, so that an input can speak for them. */
#pragma once

#include "supervisor/process/task.h"

/* By its slot's id. NULL if none runs there. */
struct task *fake_task_find(const char *name);

void fake_task_print(struct task *task, const char *bytes, size_t size);

/* Writes to its channel, if it has one, as much as there is room for. */
void fake_task_send(struct task *task, const char *bytes, size_t size);

void fake_task_exit(struct task *task, bool success);

/* Has one task start, or obey a signal, and says whether there was one to. */
bool fake_tasks_step(void);
