/* A loop and a confinement, on which tests run real tasks and wait for what they do. */
#pragma once

#include "lib/base/clock.h"
#include "lib/loop/timer.h"
#include "supervisor/process/task.h"

struct stage {
    struct loop *loop;
    struct timer *tick;
    struct confinement *confinement;
    bool has_cgroup;
    char *folder; /* The state folder, and where tasks run. Fresh for each level. */
    struct user *user;
    struct actor *actors[4];
    size_t n_actors;
};

/* A task, and what its handlers were told. */
struct actor {
    struct task *task;
    char *output; /* The first MiB. */
    size_t output_size;
    bool started;
    bool success;
    char *how;
    bool gone;
};

/*
 * `for (struct stage *stage = stage_first(NULL); stage; stage = stage_next(stage))` runs its body
 * without cgroups and then with them, or skips there. `user_name` is the tasks' user.
 */
struct stage *stage_first(const char *user_name);
struct stage *stage_next(struct stage *stage);

/* Frees the tasks and the confinement, or makes another on the same folder. */
void stage_close(struct stage *stage);
void stage_open(struct stage *stage);

/* Unless `spec` says otherwise, the task is "job/0", in the stage's folder, with no channel. */
int stage_try(struct stage *stage, struct task_spec spec, struct actor **ret, char **error);
struct actor *stage_start(struct stage *stage, struct task_spec spec);

#define ARGV(...) ((char *[]){__VA_ARGS__, NULL})
#define SHELL(script) ARGV("sh", "-c", script)
#define PYTHON(script) ARGV("/usr/bin/python3", "-Sc", script)

/* Starts `argv`, and waits until it is gone. */
struct actor *stage_play(struct stage *stage, char *const *argv);

/* Runs the loop once. Fails the test past the deadline. */
void stage_turn(struct stage *stage, uint64_t deadline_usec, const char *awaited);
void stage_run_for(struct stage *stage, uint64_t usec);

#define AWAIT(stage, condition)                                                        \
    for (uint64_t deadline_usec_ = clock_now_usec() + 2 * USEC_PER_MIN; !(condition);) \
    stage_turn(stage, deadline_usec_, #condition)

/* Waits for a line "LABEL NUMBER", and returns the number. */
long stage_await_number(struct stage *stage, const struct actor *actor, const char *label);
