/* One process of one BOINC task, from its start to its end. Pure. */
#pragma once

#include "base/clock.h"
#include "boinc/host/brood.h"

/* What the client says of a task, in seconds. */
struct task_facts {
    double fraction;
    double elapsed_s;
    double checkpoint_s; /* Its CPU time at its last checkpoint. */
    double estimate_s;
    double limit_s; /* The client aborts it when `elapsed_s` passes this. */
    double deadline;
    double threads;
};

struct run {
    struct run *next;
    char *name;
    char *url;
    pid_t pid;
    int card;

    struct task_facts facts;
    double fraction; /* By the application's own word. NaN if it has given none. */
    unsigned beats;  /* Counts its signs of life. */
    double quiet_cpu_s;
    uint64_t observed_usec;

    uint64_t held_since_usec; /* 0 unless we have stopped it. */
    bool is_leaving;
    bool is_killed;
    struct brood brood;
};

struct run *run_new(const char *name, const char *url, pid_t pid, int card);

/* `cpu_s` is what it has used since the last call. */
void run_observe(struct run *run, const struct task_facts *facts, double cpu_s, uint64_t now_usec);

/* Whether the client made the fraction up, as it does for an application that reports none. */
bool task_fraction_is_invented(const struct task_facts *facts);

void run_free(struct run *run);
