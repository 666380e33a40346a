/* The cache of compiled code gives back what was stored, or nothing. */
#include "kernels/runtime/code_cache.h"

#include <fcntl.h>
#include <glob.h>
#include <sys/stat.h>

#include "tests/unit/support/unit.h"

#include "lib/base/alloc.h"
#include "lib/base/file.h"
#include "lib/base/u128.h"

static const struct code sample = {"com\0piled", 9};

static void use_empty_cache(void)
{
    setenv("XDG_CACHE_HOME", unit_folder(), true);
}

/* Returns how many entries there are, and may allocate the path of the first. */
static size_t list_entries(char **ret_first)
{
    CLEANUP(freep) char *pattern = path_resolve(getenv("XDG_CACHE_HOME"), "crunchbox/code/*");
    glob_t found = {0};

    glob(pattern, 0, NULL, &found);
    size_t count = found.gl_pathc;
    if (ret_first)
        *ret_first = xstrdup(count > 0 ? found.gl_pathv[0] : "");
    globfree(&found);
    return count;
}

static bool holds(const char *compiler, const char *source)
{
    CLEANUP(code_clear) struct code code = {0};

    return code_cache_find(compiler, source, &code);
}

TEST(an_entry_is_for_its_own_compiler_and_source)
{
    CLEANUP(code_clear) struct code code = {0};

    use_empty_cache();
    code_cache_store("cc 1", "a\nb", sample);
    assert_true(code_cache_find("cc 1", "a\nb", &code));
    assert_int_equal(code.size, sample.size);
    assert_memory_equal(code.bytes, sample.bytes, sample.size + 1);
    assert_false(holds("cc 2", "a\nb"));
    assert_false(holds("cc 1", "a\nc"));
    assert_false(holds("cc 1\na", "b"));
}

TEST(an_entry_that_is_cut_or_changed_anywhere_is_a_miss)
{
    CLEANUP(code_clear) struct code whole = {0};
    CLEANUP(freep) char *path = NULL;

    use_empty_cache();
    code_cache_store("cc", "source", sample);
    assert_int_equal(list_entries(&path), 1);
    assert_int_equal(file_read(path, 4096, &whole.bytes, &whole.size), 0);

    CLEANUP(closep) int fd = open(path, O_WRONLY | O_CLOEXEC);
    for (size_t at = 0; at < whole.size; at++) {
        assert_int_equal(pwrite(fd, &(char){(char)(whole.bytes[at] ^ 1)}, 1, (off_t)at), 1);
        assert_false(holds("cc", "source"));
        assert_int_equal(ftruncate(fd, (off_t)at), 0);
        assert_false(holds("cc", "source"));
        assert_int_equal(pwrite(fd, whole.bytes, whole.size, 0), whole.size);
        assert_true(holds("cc", "source"));
    }
}

TEST(an_entry_that_others_could_have_written_is_a_miss)
{
    CLEANUP(freep) char *path = NULL;

    use_empty_cache();
    code_cache_store("cc", "source", sample);
    assert_int_equal(list_entries(&path), 1);
    assert_int_equal(chmod(path, 0666), 0);
    assert_false(holds("cc", "source"));
    assert_int_equal(chmod(path, 0600), 0);
    if (chown(path, geteuid() + 1, (gid_t)-1) == 0)
        assert_false(holds("cc", "source"));
}

TEST(the_entries_used_longest_ago_make_room)
{
    use_empty_cache();
    code_cache_store("cc", "in use", sample);
    for (unsigned i = 0; i < CODE_CACHE_ENTRIES_MAX + 20; i++) {
        code_cache_store("cc", u128_text(i).text, sample);
        assert_true(holds("cc", "in use"));
    }
    assert_int_equal(list_entries(NULL), CODE_CACHE_ENTRIES_MAX);
}

TEST(a_large_leftover_makes_room_too)
{
    CLEANUP(freep) char *path = NULL;

    use_empty_cache();
    code_cache_store("cc", "first", sample);
    assert_int_equal(list_entries(&path), 1);
    assert_int_equal(truncate(path, CODE_CACHE_BYTES_MAX), 0);
    code_cache_store("cc", "second", sample);
    assert_int_equal(list_entries(NULL), 1);
    assert_true(holds("cc", "second"));
}

TEST(a_folder_that_cannot_be_made_costs_only_time)
{
    setenv("XDG_CACHE_HOME", "/dev/null", true);
    code_cache_store("cc", "source", sample);
    assert_false(holds("cc", "source"));
}
