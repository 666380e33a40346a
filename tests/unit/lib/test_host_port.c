/* HOST:PORT. */
#include "lib/base/host_port.h"
#include "tests/unit/support/unit.h"

TEST(a_host_loses_its_brackets)
{
    CLEANUP(freep) char *name = NULL;
    CLEANUP(freep) char *address = NULL;

    assert_string_equal(host_port_split("rig.lan:0", &name), "0");
    assert_string_equal(name, "rig.lan");
    assert_string_equal(host_port_split("[::1]:65535", &address), "65535");
    assert_string_equal(address, "::1");
}

TEST(other_forms_are_refused)
{
    static const char *const texts[] = {
        "",       "80",    ":80",     "rig:", "rig:65536", "rig:8o",
        "::1:80", "[::1]", "[::1:80", "[:80", "a b:80",    "http://rig:80"};

    for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
        if (host_port_split(texts[i], NULL))
            fail_msg("%s", texts[i]);
}
