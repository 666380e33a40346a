/* The main function of every unit test program. */
#include "unit.h"

#include <ftw.h>
#include <stdio.h>

#include "lib/base/alloc.h"
#include "lib/base/text.h"

static struct CMUnitTest *tests;
static size_t n_tests;
static char *folder;

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    return remove(path);
}

static int remove_folder(void **state)
{
    CLEANUP(freep) char *path = TAKE(folder);

    return path ? nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS) : 0;
}

const char *unit_folder(void)
{
    if (!folder) {
        folder = xstrdup("/tmp/crunchbox-unit-XXXXXX");
        assert_non_null(mkdtemp(folder));
    }
    return folder;
}

void unit_register(const char *name, CMUnitTestFunction function)
{
    *ARRAY_APPEND(tests, n_tests) =
        (struct CMUnitTest){.name = name, .test_func = function, .teardown_func = remove_folder};
}

void unit_fail(const char *file, int line, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    _fail(file, line);
    abort();
}

void unit_assert_contains(const char *file, int line, const char *text, const char *part)
{
    if (!text || !strstr(text, part))
        unit_fail(file, line, "\"%s\" is not in \"%s\"", part, text ? text : "(null)");
}

void unit_skip(const char *reason)
{
    printf("skipped: %s\n", reason);
    skip();
}

/* SplitMix64. */
uint64_t unit_random(uint64_t *seed, uint64_t limit)
{
    *seed += UINT64_C(0x9e3779b97f4a7c15);

    uint64_t bits = *seed;
    bits = (bits ^ (bits >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ (bits >> 27)) * UINT64_C(0x94d049bb133111eb);
    return (bits ^ (bits >> 31)) % limit;
}

int main(int argc, char **argv)
{
    if (argc < 2)
        return _cmocka_run_group_tests(argv[0], tests, n_tests, NULL, NULL) != 0;
    for (size_t i = 0; i < n_tests; i++)
        if (text_equal(tests[i].name, argv[1]))
            return _cmocka_run_group_tests(argv[0], &tests[i], 1, NULL, NULL) != 0;
    fprintf(stderr, "there is no test named %s\n", argv[1]);
    return 2;
}
