/* What a job's task and its companion should be doing now. Pure. */
#pragma once

#include "supervisor/slots/holds.h"

struct job_facts {
    const struct task_state *main;
    const struct task_state *companion; /* NULL: it has none. */
    enum want want;                     /* By its holds, apart from a service's, and any loan. */
    bool awaits_service;
    bool has_predecessor; /* A task of an earlier plan still has its slot, card or directory. */
    bool companion_has_predecessor;
    bool suspects_companion; /* Of holding a lock that the last task stalled on. */
};

struct wishes {
    enum want main;
    enum want companion;
};

struct wishes wishes_of(const struct job_facts *facts);

/* A drain lets work end, so work that a stop of ours has cut short must first go on. */
enum want wishes_finish_first(enum want want, enum want ordered, const struct task_state *main);
