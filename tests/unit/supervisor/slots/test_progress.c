/* Reading progress, and judging it. */
#include "tests/unit/support/unit.h"

#include <math.h>
#include <string.h>

#include "lib/base/clock.h"
#include "supervisor/slots/progress.h"

#define SEC USEC_PER_SEC

/* The value is what lies between the angle brackets, which are not part of the line. */
static struct progress_sample read_marked(const char *marked)
{
    char line[100] = "";
    size_t start = strcspn(marked, "<");
    size_t end = strcspn(marked, ">") - 1;
    size_t size = 0;

    for (const char *c = marked; *c; c++)
        if (*c != '<' && *c != '>')
            line[size++] = *c;
    return progress_read(&(struct progress){0}, line, size, start, end);
}

static bool observe(struct progress *progress, double value, double min_rate, uint64_t seconds)
{
    struct progress_sample sample = {(uint64_t)value, value, value / 1000, NAN};

    return progress_observe(progress, sample, min_rate, seconds * SEC);
}

static struct progress fresh(void)
{
    struct progress progress = {0};

    progress_reset(&progress);
    return progress;
}

TEST(percentages_and_parts_of_a_whole_give_a_fraction)
{
    const char *quarters[] = {"<25>% done", "<25.0 %>", "at <2>/8", "Iteration: <50> / 200 [",
                              "<1 of 4>"};

    for (size_t i = 0; i < ARRAY_SIZE(quarters); i++)
        assert_true(read_marked(quarters[i]).fraction == 0.25);
    assert_true(isnan(read_marked("step <25>").fraction));
    assert_true(isnan(read_marked("<250>%").fraction));
    assert_true(isnan(read_marked("<1>/0").fraction));
}

TEST(a_residue_is_a_mark_and_no_number)
{
    const char *texts[] = {"<0x1f>", "<12ab>", "<inf>", "<>"};

    for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
        assert_true(isnan(read_marked(texts[i]).value));
    assert_true(read_marked("<12ab>").mark != read_marked("<12ac>").mark);
    assert_true(read_marked("<12> at 10:00").mark == read_marked("<12> at 10:01").mark);
}

TEST(the_same_value_again_is_no_progress)
{
    struct progress progress = fresh();

    assert_true(observe(&progress, 5, 0, 1));
    assert_false(observe(&progress, 5, 0, 2));
    assert_true(observe(&progress, 6, 0, 3));
}

TEST(what_an_earlier_task_left_is_no_progress)
{
    struct progress progress = fresh();

    progress_set_baseline(&progress, 5);
    assert_false(observe(&progress, 5, 0, 1));
    assert_false(progress_is_fresh(&progress, SEC));
}

TEST(a_crawl_is_no_progress_until_the_average_recovers)
{
    struct progress progress = fresh();

    assert_true(observe(&progress, 0, 10, 0));
    assert_false(observe(&progress, 5, 10, 1));
    assert_false(observe(&progress, 15, 10, 2));
    assert_true(progress_is_slow(&progress));
    assert_true(observe(&progress, 30, 10, 3));
    assert_false(progress_is_slow(&progress));
}

TEST(new_work_that_starts_from_zero_is_progress)
{
    struct progress progress = fresh();

    observe(&progress, 100, 10, 0);
    observe(&progress, 200, 10, 1);
    assert_true(observe(&progress, 0, 10, 100));
    assert_true(observe(&progress, 100, 10, 101));
    assert_true(progress.rate == 100);
}

TEST(a_pause_does_not_lower_the_rate)
{
    struct progress progress = fresh();

    observe(&progress, 0, 10, 0);
    progress_skip(&progress, 3600 * SEC, 3600 * SEC);
    assert_true(observe(&progress, 100, 10, 3605));
    assert_true(progress.rate == 20);
    assert_true(fabs(progress_seconds_left(&progress) - 45) < 1e-9);
}

TEST(the_rate_follows_a_change_of_pace)
{
    struct progress progress = fresh();

    for (uint64_t second = 0; second <= 200; second++)
        observe(&progress, second <= 100 ? second * 4 : 300 + second, 0, second);
    assert_true(progress.rate == 1);
}

TEST(freshness_goes_by_the_jobs_own_pace)
{
    struct progress quick = fresh();
    struct progress slow = fresh();

    for (uint64_t i = 0; i < 3; i++) {
        observe(&quick, i, 0, i);
        observe(&slow, i, 0, i * 100);
    }
    assert_true(progress_is_fresh(&quick, 30 * SEC));
    assert_false(progress_is_fresh(&quick, 40 * SEC));
    assert_true(progress_is_fresh(&slow, 450 * SEC));
    assert_false(progress_is_fresh(&slow, 550 * SEC));
}

TEST(progress_that_is_read_during_a_pause_does_not_end_up_in_the_future)
{
    struct progress progress = {0};

    progress_reset(&progress);
    observe(&progress, 1, 0, 10);
    /* Frozen from 11 s to 20 s. */
    observe(&progress, 2, 0, 12);
    progress_skip(&progress, 9 * SEC, 20 * SEC);
    observe(&progress, 3, 0, 20);
    observe(&progress, 4, 0, 100);
    observe(&progress, 5, 0, 101);
    assert_true(progress_is_fresh(&progress, 102 * SEC));
    assert_false(progress_is_fresh(&progress, 1000 * SEC));
}

TEST(a_value_that_only_swings_does_not_escape_min_rate)
{
    struct progress progress = fresh();

    observe(&progress, 0, 10, 0);
    assert_true(observe(&progress, 500, 10, 1));
    assert_true(observe(&progress, 499, 10, 2));
    for (uint64_t second = 3; second < 100; second++)
        assert_false(observe(&progress, 499 + second % 2, 10, second));
    assert_true(progress_is_slow(&progress));
}

TEST(numbers_are_read_as_any_locale_writes_them)
{
    static const struct {
        const char *marked;
        double value;
        double fraction;
    } cases[] = {
        {"<40,25>%", 40.25, 0.4025},
        {"40,<25>%", 40.25, 0.4025},
        {"40.<25>%", 40.25, 0.4025},
        {"<40>,25\u00a0%", 40.25, 0.4025},
        {"%<40,25>", 40.25, 0.4025},
        {"<1,250>%", 1.25, 0.0125},
        {"<9,5e-05>%", 9.5e-05, 9.5e-07},
        {"<0,125>", 0.125, 0},
        {"<1.234.567>", 1234567, 0},
        {"step <1>,234,567", 1234567, 0},
        {"1,234,<567> done", 1234567, 0},
        {"<1.234,5>", 1234.5, 0},
        {"<1,234.5>", 1234.5, 0},
        {"<1'234>", 1234, 0},
        {"<1 234 567>", 1234567, 0},
        {"<12>\u202f345", 12345, 0},
        {"<12,34,567>", 1234567, 0},
        {"<2.500>/10.000", 2500, 0.25},
        {"<250> of 1,000", 250, 0.25},
        {"<5> 100", 5, 0},
        {"<3>,14,15", 3, 0},
        {"3,<14>,15", 14, 0},
        {"step <5>.25", 5, 0},
        {"1000,<40>%", 40, 0.4},
        {"<2.500> of 10", 2.5, 0.25},
        {"<.5>", 0.5, 0},
    };

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct progress_sample sample = read_marked(cases[i].marked);

        if (!(fabs(sample.value - cases[i].value) < 1e-12) ||
            fabs(fmax(sample.fraction, 0) - cases[i].fraction) > 1e-12)
            fail_msg("%s gave %g and %g", cases[i].marked, sample.value, sample.fraction);
    }
}

static double read_next(struct progress *progress, const char *number)
{
    return progress_read(progress, number, strlen(number), 0, strlen(number)).value;
}

TEST(earlier_numbers_say_what_a_lone_mark_means)
{
    struct progress counter = fresh();
    struct progress decimals = fresh();
    struct progress seconds = fresh();

    assert_true(read_next(&counter, "999") == 999 && read_next(&counter, "1.000") == 1000);
    assert_true(read_next(&counter, "1.250") == 1250);
    assert_true(read_next(&seconds, "100") == 100 && read_next(&seconds, "100.125") == 100.125);
    assert_true(read_next(&decimals, "0,999") == 0.999 && read_next(&decimals, "1,250") == 1.25);
}
