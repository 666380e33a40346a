/* Version 1 of crunchbox_kernel.h, as libraries out there were built. No line here may change. */
#include "tests/unit/support/unit.h"

#include <string.h>

#include "kernels/dropin/services.h"

#define WORD sizeof(void *)

/* That a member has that type, and lies that many pointers into its structure. */
#define ASSERT_MEMBER(structure, member, words, ...)          \
    assert_true(                                              \
        offsetof(struct structure, member) == (words)*WORD && \
        __builtin_types_compatible_p(__typeof__(((struct structure *)0)->member), __VA_ARGS__))
#define ASSERT_WORKER(...) ASSERT_MEMBER(crunchbox_worker, __VA_ARGS__)
#define ASSERT_KERNEL(...) ASSERT_MEMBER(crunchbox_kernel, __VA_ARGS__)

typedef struct crunchbox_values values;
typedef struct device_buffer buffer;

TEST(the_workers_table_starts_as_it_did)
{
    ASSERT_WORKER(explain, 0, void (*)(char **, const char *, ...));
    ASSERT_WORKER(text, 1, const char *(*)(const values *, const char *));
    ASSERT_WORKER(number, 2, double (*)(const values *, const char *));
    ASSERT_WORKER(set_text, 3, void (*)(values *, const char *, const char *));
    ASSERT_WORKER(set_number, 4, void (*)(values *, const char *, double));
    ASSERT_WORKER(compute_units, 5, unsigned (*)(const struct device *));
    ASSERT_WORKER(buffer_new, 6,
                  int (*)(struct device *, const void *, size_t, buffer **, char **));
    ASSERT_WORKER(write, 7,
                  int (*)(struct device *, const buffer *, const void *, size_t, char **));
    ASSERT_WORKER(read, 8, int (*)(struct device *, const buffer *, void *, size_t, char **));
    ASSERT_WORKER(launch, 9, int (*)(struct device *, const struct device_launch *, char **));
    ASSERT_WORKER(wait, 10, int (*)(struct device *, uint64_t, char **));
}

TEST(a_kernels_table_starts_as_it_did)
{
    ASSERT_KERNEL(version, 0, unsigned);
    ASSERT_KERNEL(open, 1,
                  int (*)(const struct crunchbox_worker *, struct device *, const values *, void **,
                          char **));
    ASSERT_KERNEL(close, 2, void (*)(void *));
    ASSERT_KERNEL(begin, 3, int (*)(void *, uint64_t, uint64_t, const values *, char **));
    ASSERT_KERNEL(step, 4, int (*)(void *, uint64_t, struct kernel_step *, char **));
    ASSERT_KERNEL(result, 5, void (*)(const void *, values *));
    ASSERT_KERNEL(save, 6, size_t(*)(const void *, void *));
    ASSERT_KERNEL(restore, 7, int (*)(void *, const void *, size_t, char **));
}

TEST(what_the_tables_pass_is_as_it_was)
{
    ASSERT_MEMBER(device_argument, buffer, 0, const buffer *);
    ASSERT_MEMBER(device_argument, number, 1, uint64_t);
    assert_int_equal(sizeof(struct device_argument), 2 * WORD);

    ASSERT_MEMBER(device_launch, function, 0, const char *);
    ASSERT_MEMBER(device_launch, groups, 1, unsigned);
    assert_int_equal(offsetof(struct device_launch, group_size), WORD + sizeof(unsigned));
    ASSERT_MEMBER(device_launch, arguments, 2, const struct device_argument *);
    ASSERT_MEMBER(device_launch, n_arguments, 3, size_t);
    assert_int_equal(sizeof(struct device_launch), 4 * WORD);

    ASSERT_MEMBER(kernel_step, amount, 0, double);
    ASSERT_MEMBER(kernel_step, fraction, 1, double);
    ASSERT_MEMBER(kernel_step, finished, 2, bool);
    assert_true(DEVICE_SLEEP_AUTO == UINT64_MAX && CRUNCHBOX_CHECKPOINT_MAX >= 262144);
}

TEST(the_worker_fills_its_whole_table)
{
    void *members[sizeof(dropin_services) / WORD];

    memcpy(members, &dropin_services, sizeof(members));
    for (size_t i = 0; i < ARRAY_SIZE(members); i++)
        assert_non_null(members[i]);
}
