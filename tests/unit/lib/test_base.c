/* The small value types that everything else is built on. */
#include "tests/unit/support/unit.h"

#include <errno.h>
#include <float.h>
#include <math.h>

#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/json.h"
#include "lib/base/pci.h"
#include "lib/base/text.h"
#include "lib/base/u128.h"

TEST(cpu_lists_survive_a_round_trip)
{
    struct cpuset set;

    assert_int_equal(cpuset_parse("8, 0-3,4095", &set), 0);

    CLEANUP(freep) char *text = cpuset_format(&set);
    assert_string_equal(text, "0-3,8,4095");
    assert_int_equal(cpuset_parse("4096", &set), -ERANGE);
    assert_int_equal(cpuset_parse("3-1", &set), -EINVAL);
}

TEST(pci_addresses_read_in_every_common_form)
{
    const char *forms[] = {"0000:0a:00.0", "00000000:0A:00.0", "0a:00.0", "0A:00"};
    struct pci_address address;

    for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
        assert_int_equal(pci_parse(forms[i], &address, NULL), 0);
        assert_string_equal(pci_text(address).text, "0000:0a:00.0");
    }
    assert_int_equal(pci_parse("0a", &address, NULL), -EINVAL);
}

TEST(large_numbers_read_as_powers_and_never_wrap)
{
    u128 value;

    assert_int_equal(u128_parse("2^71+5", &value), 0);
    assert_string_equal(u128_text(value).text, "2361183241434822606853");
    assert_int_equal(u128_parse("2^128", &value), -ERANGE);
    assert_int_equal(u128_parse("2^", &value), -EINVAL);
}

TEST(any_bytes_become_one_printable_line)
{
    const char bytes[] = "\033[31mred\033[0m\n\xff";
    CLEANUP(freep) char *text = text_printable(bytes, sizeof(bytes) - 1);

    assert_string_equal(text, "red \xef\xbf\xbd");
}

TEST(an_absent_reading_is_null)
{
    assert_true(json_is_null(json_reading(NAN)));
}

TEST(the_largest_reading_can_be_read_back)
{
    CLEANUP(json_decrefp) json_t *sent =
        json_pack("[o, o]", json_reading(DBL_MAX), json_reading(-DBL_MAX));
    CLEANUP(freep) char *line = json_line(sent);
    CLEANUP(json_decrefp) json_t *received = json_loads(line, 0, NULL);

    assert_true(json_equal(received, sent));
}

TEST(a_deadline_cannot_wrap)
{
    assert_true(usec_add(USEC_NEVER - 1, 5) == USEC_NEVER);
}

TEST(a_file_past_its_limit_is_refused)
{
    CLEANUP(freep) char *path = path_resolve(unit_folder(), "file");
    CLEANUP(freep) char *text = NULL;

    assert_int_equal(file_replace(path, "12345", 5, 0600), 0);
    assert_int_equal(file_read(path, 4, &text, NULL), -EFBIG);
    assert_int_equal(file_read(path, 5, &text, NULL), 0);
    assert_string_equal(text, "12345");
}
