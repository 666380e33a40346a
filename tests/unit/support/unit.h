/*
 * cmocka, with tests that list themselves. A test program runs all of its tests, or the one named
 * as its argument, from the root of the checkout.
 */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* The product's fail() explains an error. Use fail_msg() to fail a test. */
#undef fail
#undef fail_msg
#define fail_msg(...) unit_fail(__FILE__, __LINE__, __VA_ARGS__)

#include "lib/base/macros.h"

#define TEST(name)                                                 \
    static void name(void **state);                                \
    __attribute__((constructor)) static void register_##name(void) \
    {                                                              \
        unit_register(#name, name);                                \
    }                                                              \
    static void name(void **state)

#define assert_contains(text, part) unit_assert_contains(__FILE__, __LINE__, text, part)

void unit_register(const char *name, CMUnitTestFunction function);
_Noreturn void unit_fail(const char *file, int line, const char *format, ...) PRINTF(3, 4);
void unit_assert_contains(const char *file, int line, const char *text, const char *part);

/* Ends the test as skipped, and says why. */
void unit_skip(const char *reason);

/* An empty folder that is removed when the test ends. */
const char *unit_folder(void);

/* The next of a repeatable series below `limit`. Start `*seed` anywhere, and print it on failure.
 */
uint64_t unit_random(uint64_t *seed, uint64_t limit);
