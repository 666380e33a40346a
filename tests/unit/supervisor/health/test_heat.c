/* The hardware's own critical limits, in made-up time. */
#include "tests/unit/support/unit.h"

#include <math.h>

#include "supervisor/health/heat.h"

static bool card_is_hot(struct heat *heat, double junction_c, double memory_c, uint64_t minutes)
{
    struct temperatures sensors = {
        3, {{"edge", 70, 100}, {"junction", junction_c, 110}, {"mem", memory_c, 105}}};

    heat_step(heat, 70, &sensors, heat_limits_of_card(90, 80), minutes * USEC_PER_MIN);
    return heat->is_hot;
}

static bool cpu_is_hot(double temp_c, double crit_c)
{
    struct temperatures sensors = {1, {{"Tctl", temp_c, crit_c}}};
    struct heat heat = {0};

    heat_step(&heat, temp_c, &sensors, heat_limits_of_cpu(NAN), 0);
    return heat.is_hot;
}

TEST(a_sensor_may_sit_at_its_limit_and_not_pass_it)
{
    struct heat heat = {0};

    assert_false(card_is_hot(&heat, 110, 105, 0));
    assert_true(card_is_hot(&heat, 90, 106, 1));
    assert_string_equal(heat.critical.sensor, "mem");
}

TEST(work_goes_on_once_every_sensor_is_well_below_its_limit)
{
    struct heat heat = {0};

    assert_true(card_is_hot(&heat, 113, 107, 0));
    assert_true(card_is_hot(&heat, 101, 90, 100));
    assert_true(card_is_hot(&heat, 90, 104, 200));
    assert_false(card_is_hot(&heat, 100, 95, 201));
    assert_false(card_is_hot(&heat, 110, 105, 202));
}

TEST(a_critical_sensor_that_dies_keeps_the_card_at_rest_for_a_while)
{
    struct heat heat = {0};

    card_is_hot(&heat, 113, 80, 100);
    assert_true(card_is_hot(&heat, 511, 80, 109));
    assert_true(heat.is_faulty);
    assert_false(card_is_hot(&heat, 511, 80, 110));
}

TEST(a_limit_that_is_absent_or_absurd_is_the_most_that_any_cpu_holds)
{
    static const double limits_c[] = {NAN, 0, -273.1, 511};

    for (size_t i = 0; i < ARRAY_SIZE(limits_c); i++) {
        assert_false(cpu_is_hot(95.9, limits_c[i]));
        assert_false(cpu_is_hot(105, limits_c[i]));
        assert_true(cpu_is_hot(106, limits_c[i]));
    }
    assert_false(cpu_is_hot(110, 110));
    assert_true(cpu_is_hot(86, 85));
}
