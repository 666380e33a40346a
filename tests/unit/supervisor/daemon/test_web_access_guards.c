/* The guards against guessing, floods and DNS rebinding. */
#include <stdio.h>

#include "supervisor/daemon/web_access/budget.h"
#include "supervisor/daemon/web_access/hosts.h"
#include "supervisor/daemon/web_access/throttle.h"
#include "tests/unit/support/unit.h"

#define DAY_USEC (24 * USEC_PER_HOUR)

/* Guesses each second for a day, from so many addresses in turn, and counts the tries allowed. */
static unsigned guess_for_a_day(struct throttle *throttle, unsigned n_addresses)
{
    unsigned n_tries = 0;

    for (uint64_t now_usec = 0; now_usec < DAY_USEC; now_usec += USEC_PER_SEC) {
        char address[16];

        snprintf(address, sizeof(address), "%u", (unsigned)(now_usec / USEC_PER_SEC) % n_addresses);
        while (throttle_wait_usec(throttle, address, now_usec) == 0) {
            throttle_note_wrong(throttle, address, now_usec);
            n_tries++;
        }
    }
    return n_tries;
}

TEST(one_address_gets_a_few_tries_and_then_one_in_a_while)
{
    struct throttle throttle = {0};

    assert_int_equal(guess_for_a_day(&throttle, 1),
                     THROTTLE_FREE_TRIES - 1 + DAY_USEC / THROTTLE_TRY_USEC);
    assert_int_equal(throttle_wait_usec(&throttle, "owner", DAY_USEC - 1), 0);
}

TEST(many_addresses_share_one_allowance_and_spare_a_known_visitor)
{
    struct throttle throttle = {0};

    throttle_note_right(&throttle, "owner");
    assert_int_equal(guess_for_a_day(&throttle, 10007),
                     THROTTLE_STRANGERS_FREE_TRIES - 1 + DAY_USEC / THROTTLE_STRANGERS_TRY_USEC);
    assert_true(throttle_wait_usec(&throttle, "newcomer", DAY_USEC - 1) > 0);
    assert_int_equal(throttle_wait_usec(&throttle, "owner", DAY_USEC - 1), 0);
}

TEST(the_right_password_buys_no_more_tries)
{
    struct throttle throttle = {0};

    for (int i = 0; i < THROTTLE_FREE_TRIES; i++) {
        throttle_note_wrong(&throttle, "proxy", DAY_USEC);
        throttle_note_right(&throttle, "proxy");
    }
    assert_int_equal(throttle_wait_usec(&throttle, "proxy", DAY_USEC), THROTTLE_TRY_USEC);
}

TEST(a_flood_gets_a_quarter_of_the_time_and_saves_none_up_beforehand)
{
    struct budget budget = {0};
    unsigned busy_msec = 0;

    for (uint64_t now_usec = DAY_USEC; now_usec < DAY_USEC + USEC_PER_MIN;
         now_usec += USEC_PER_MSEC) {
        if (!budget_is_spent(&budget, now_usec)) {
            budget_charge(&budget, USEC_PER_MSEC, now_usec, now_usec + USEC_PER_MSEC);
            busy_msec++;
        }
    }
    assert_in_range(busy_msec, 15000, 15051);
}

TEST(a_flood_is_interrupted_even_when_the_supervisor_gets_little_cpu)
{
    struct budget budget = {0};
    uint64_t now_usec = 0;

    while (!budget_is_spent(&budget, now_usec) && now_usec < USEC_PER_MIN) {
        budget_charge(&budget, USEC_PER_MSEC, now_usec, now_usec + 10 * USEC_PER_MSEC);
        now_usec += 10 * USEC_PER_MSEC;
    }
    assert_true(now_usec < USEC_PER_SEC);
}

TEST(addresses_local_names_and_listed_names_are_allowed)
{
    static const char *const allowed[] = {
        "192.168.1.9", "10.0.0.2:8080",   "[fe80::1]:80",    "localhost:8080",     "attic",
        "Attic.LOCAL", "attic.local.:80", "attic.home.arpa", "rig.example.org:81", NULL,
    };
    char *names[] = {"Rig.example.org", NULL};

    for (size_t i = 0; i < ARRAY_SIZE(allowed); i++)
        if (!hosts_allow(allowed[i], names))
            fail_msg("%s is refused", allowed[i]);
}

TEST(public_names_are_refused_however_they_are_dressed)
{
    static const char *const refused[] = {
        "example.org",         "10.0.0.2.example.org", "localhost.example.org", "a.notlocal",
        "a.local.example.org", "x.rig.example.org",    "example.org.:80",       "[example.org]",
    };
    char *names[] = {"rig.example.org", NULL};

    for (size_t i = 0; i < ARRAY_SIZE(refused); i++)
        if (hosts_allow(refused[i], names))
            fail_msg("%s is allowed", refused[i]);
}
