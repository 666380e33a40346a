/* Reading what only looks like XML. */
#include "tests/unit/support/unit.h"

#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "lib/boinc/xml.h"

#define SCOPED_XML CLEANUP(xml_freep) struct xml

TEST(any_text_gives_a_tree)
{
    static const char *const pieces[] = {"<a>",
                                         "</a>",
                                         "<B x='1'>",
                                         "</b>",
                                         "<c/>",
                                         "<",
                                         ">",
                                         "&",
                                         "&#0;",
                                         "&#x41;",
                                         "&#99999999999;",
                                         "\n",
                                         "\xff",
                                         "\xed\xa0\x80",
                                         "<!--",
                                         "-->",
                                         "<![CDATA[",
                                         "]]>",
                                         "<?",
                                         "<!",
                                         "\x01",
                                         "text",
                                         "<document>",
                                         "</document>",
                                         "\xef\xbf\xbe",
                                         "<1>",
                                         "<a-.>"};
    uint64_t seed = 1;

    for (int round = 0; round < 3000; round++) {
        CLEANUP(freep) char *text = xstrdup("");
        SCOPED_XML *root = NULL;

        for (uint64_t count = unit_random(&seed, 40); count > 0; count--)
            text_append(&text, "%s", pieces[unit_random(&seed, ARRAY_SIZE(pieces))]);
        if (xml_parse(text, strlen(text), &root, NULL) < 0)
            fail_msg("round %d: %s", round, text);
    }
}

TEST(deep_nesting_loses_no_value)
{
    CLEANUP(freep) char *text = NULL;

    for (int i = 0; i < 1000; i++)
        text_append(&text, "<level%d>\n", i);
    text_append(&text, "<value> 7 </value>");

    SCOPED_XML *root = NULL;
    assert_int_equal(xml_parse(text, strlen(text), &root, NULL), 0);
    assert_string_equal(xml_text(root, "value"), "7");
    assert_int_equal(xml_find(root, "value")->line, 1001);
}

TEST(a_number_that_nothing_can_hold_counts_as_absent)
{
    static const char text[] = "<pid>-1e30</pid><fraction>nan</fraction><slot>3.9</slot>";
    SCOPED_XML *root = NULL;

    assert_int_equal(xml_parse(text, strlen(text), &root, NULL), 0);
    assert_int_equal(xml_integer(root, "pid"), 0);
    assert_true(xml_number(root, "fraction") == 0);
    assert_int_equal(xml_integer(root, "slot"), 3);
}
