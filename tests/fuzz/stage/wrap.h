/*
 * The stage runs the real supervisor in the fuzzer's own process, and starts no other. To that end
 * tools/make/fuzz.mk has the linker send every call of a function named here to the definition
 * given here.
 */
#pragma once

#define WRAP(result, name, ...)                                                         \
    result __wrap_##name(__VA_ARGS__); /* NOLINT */                                     \
    _Static_assert(__builtin_types_compatible_p(__typeof__(name), result(__VA_ARGS__)), \
                   #name " has changed");                                               \
    result __wrap_##name(__VA_ARGS__) /* NOLINT */
