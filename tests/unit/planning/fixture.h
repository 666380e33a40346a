/* Profiles and rigs for the tests of the reader and the planner. */
#pragma once

#include "plan/plan.h"

/* Fails the test unless the text is valid. */
struct profile *parse(const char *text);

/* Allocates every problem of the text as "LINE: MESSAGE" lines, marking warnings as check does. */
char *problems_of(const char *text);
char *problems_text(const struct problems *problems);

struct shape {
    unsigned n_cores;
    unsigned n_threads; /* 0 means 1, here and for nodes and caches. */
    unsigned n_nodes;
    unsigned n_caches;    /* In each node. */
    unsigned n_efficient; /* The last so many cores. They have one thread each. */
    bool threads_apart;   /* Siblings are numbered after all first threads, not next to them. */
    unsigned n_gpus;      /* At 0000:01:00.0 and on, dealt round the nodes. */
};

struct rig *make_rig(struct shape shape);
#define RIG(...) make_rig((struct shape){__VA_ARGS__})

/* Fails the test unless it plans. `before` and `shares`, which is JSON, may be NULL. */
struct plan *plan_of(const char *text, const struct rig *rig, const struct plan *before,
                     const char *shares);

/* Fails the test if there is no such slot. */
const struct slot_plan *slot_of(const struct plan *plan, const char *id);

/* Allocates "a/0@1:0-1 b/0:2 b/1:waits", where a card is given by its index. */
char *describe(const struct plan *plan);

#define assert_plan(plan, expected)                       \
    do {                                                  \
        CLEANUP(freep) char *described_ = describe(plan); \
        assert_string_equal(described_, expected);        \
    } while (0)

#define SCOPED_PLAN CLEANUP(plan_freep) struct plan
#define SCOPED_RIG CLEANUP(rig_freep) struct rig
#define SCOPED_PROFILE CLEANUP(profile_freep) struct profile
