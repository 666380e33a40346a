/* What is covered and uncovered for a set of rules. */
#include "tests/unit/support/unit.h"

#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "lib/child/path_rules.h"

struct given {
    const char *path;
    enum path_kind kind;
    bool is_closed;
};

/* In the order of mounting: "-/a" covers, and "+/a" uncovers. */
static void expect(const struct given *given, const char *expected)
{
    CLEANUP(path_rules_clear) struct path_rules rules = {0};
    CLEANUP(freep) char *actions = xstrdup("");

    for (; given->path; given++)
        *ARRAY_APPEND(rules.items, rules.count) = (struct path_rule){
            .path = xstrdup(given->path), .kind = given->kind, .is_closed = given->is_closed};
    assert_int_equal(path_rules_decide(&rules), expected[0] != '\0');
    for (const struct path_rule *rule = rules.items; rule < rules.items + rules.count; rule++)
        if (rule->action != PATH_KEEP)
            text_append(&actions, "%c%s ", rule->action == PATH_COVER ? '-' : '+', rule->path);
    assert_string_equal(actions, expected);
}

#define EXPECT(expected, ...) expect((const struct given[]){__VA_ARGS__, {0}}, expected)
#define HIDDEN(where)                        \
    {                                        \
        .path = (where), .kind = PATH_HIDDEN \
    }
#define OWN(where)                        \
    {                                     \
        .path = (where), .kind = PATH_OWN \
    }
#define SHARED(where)                        \
    {                                        \
        .path = (where), .kind = PATH_SHARED \
    }
#define REACHED(where)                        \
    {                                         \
        .path = (where), .kind = PATH_REACHED \
    }
#define CLOSED(where)                      \
    {                                      \
        .path = (where), .is_closed = true \
    }

TEST(nested_rules_alternate_and_the_needless_cost_nothing)
{
    EXPECT("-/s +/s/a -/s/a/b ", HIDDEN("/s/a/b"), HIDDEN("/s/c"), OWN("/s/a"), HIDDEN("/s"));
    EXPECT("", OWN("/a"), SHARED("/a/b"), REACHED("/c"));
}

TEST(a_name_that_starts_like_a_folder_is_not_inside_it)
{
    EXPECT("-/a +/a/x -/a-b ", HIDDEN("/a"), HIDDEN("/a-b"), OWN("/a/x"), OWN("/ab"));
}

TEST(own_wins_over_hidden_and_hidden_over_shared)
{
    EXPECT("", HIDDEN("/a"), OWN("/a"));
    EXPECT("-/a ", SHARED("/a"), HIDDEN("/a"));
    EXPECT("-/a +/a/b ", SHARED("/a/b"), HIDDEN("/a"));
}

TEST(what_is_only_reached_passes_closed_folders_and_no_hidden_one)
{
    EXPECT("-/r +/r/p ", CLOSED("/r"), REACHED("/r/p"));
    EXPECT("-/r ", CLOSED("/r"), HIDDEN("/r/j"), REACHED("/r/j/p"));
    EXPECT("-/j ", HIDDEN("/j"), CLOSED("/j/c"), REACHED("/j/c/p"));
    EXPECT("-/j ", HIDDEN("/j"), CLOSED("/j"), REACHED("/j/p"));
    EXPECT("-/r +/r/d ", SHARED("/r"), CLOSED("/r"), OWN("/r/d"));
}
