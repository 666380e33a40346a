/* Tasks without cgroups: a process belongs to the task whose mark or session it has. */
#pragma once

#include "supervisor/process/group.h"
#include "supervisor/process/mark.h"

/* Looks at each new process of the system, for all families at once. It must outlive them. */
struct census;

struct census *census_new(void);
void census_free(struct census *census);

/* The child of its fork() must call setsid() and mark_apply(). */
struct group *family_new(struct census *census, struct mark mark);
