/* Profiles and rigs for the tests of the reader and the planner. */
#pragma once

#include "supervisor/plan/plan.h"
#include "tests/unit/planning/rigs.h"

/* Fails the test unless the text is valid. */
struct profile *parse(const char *text);

/* Allocates every problem of the text as "LINE: MESSAGE" lines, marking warnings as check does. */
char *problems_of(const char *text);
char *problems_text(const struct problems *problems);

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
