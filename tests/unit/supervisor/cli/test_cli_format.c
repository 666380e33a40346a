/* Values as the command line shows them. */
#include <math.h>

#include "supervisor/cli/format.h"
#include "tests/unit/support/unit.h"

TEST(fast_work_gets_a_prefix_and_slow_work_is_counted_by_the_hour)
{
    assert_string_equal(format_speed(64.1e6, "numbers/s").text, "64.1 M numbers/s");
    assert_string_equal(format_speed(0.001, "tasks/s").text, "3.6 tasks/h");
    assert_string_equal(format_speed(0, "tasks/s").text, "0 tasks/s");
    assert_string_equal(format_speed(0.001, NULL).text, "0.001 a second");
    assert_string_equal(format_speed(NAN, "tasks/s").text, "");
}
