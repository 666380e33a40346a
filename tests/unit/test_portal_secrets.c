/* Masking a profile's secrets. */
#include "base/alloc.h"
#include "base/text.h"
#include "portal/scrub.h"
#include "portal/secrets.h"
#include "tests/unit/support/unit.h"

#define MASK SCRUB_MASK

static char *masked_line(const char *line)
{
    CLEANUP(secrets_freep) struct secrets *secrets = secrets_new();
    CLEANUP(json_decrefp) json_t *lines = secrets_mask_profile(secrets, line, strlen(line));

    return xstrdup(json_string_value(json_array_get(lines, 0)));
}

TEST(secrets_are_masked_wherever_they_stand)
{
    static const char *const cases[][2] = {
        {"password = a b ; was c", "password = " MASK},
        {"  PASSWORD:x", "  PASSWORD:" MASK},
        {"; password = the old one", "; password = " MASK},
        {"pasword = a b", "pasword = " MASK},
        {"password hunter2", "password " MASK},
        {"hunter2", MASK},
        {"sesame = hunter2", "sesame = " MASK},
        {"account_key = 1_ab 2_cd", "account_key = " MASK},
        {"wifi_password = a#b", "wifi_password = " MASK},
        {"[web] password = x", "[web] password = " MASK},
        {"environment = A=x B=\"y z\"", "environment = A=" MASK " B=" MASK},
        {"companion = fetch -u me", "companion = " MASK},
        {"args = --api-key x -v", "args = --api-key " MASK " -v"},
        {"args = -p 'a b' -v", "args = -p " MASK " -v"},
        {"args = --Token=a\\ b -v", "args = --Token=" MASK " -v"},
        {"command = env \"PASS=a b\" run", "command = env \"PASS=" MASK "\" run"},
        {"command = get https://me:x@host/a", "command = get https://" MASK "@host/a"},
        {"alert = curl -H 'X: Bearer abc'", "alert = curl -H 'X: Bearer " MASK "'"},
        {"alert = curl https://h/T0123456789abcdefghijk", "alert = curl https://h/" MASK},
        {"alert = curl -u me:x h", "alert = curl -u " MASK " h"},
        {"alert = ping h/6513270e-269e-4d37-b2a7-4de452e6b438", "alert = ping h/" MASK},
        {"param.passkey = x", "param.passkey = " MASK},
        {"; my key is 123_0123456789abcdef0123", "; my key is " MASK},
    };

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        CLEANUP(freep) char *masked = masked_line(cases[i][0]);

        assert_string_equal(masked, cases[i][1]);
    }
}

TEST(what_is_no_secret_stays)
{
    static const char *const lines[] = {
        "[job keys]",
        "; Passwords belong in [web], and keys in the job",
        "tasks_per_gup = 2  ; a slip",
        "start = 2361183241434822606848",
        "gpus = GPU-6513270e-269e-4d37-b2a7-4de452e6b438, 0000:02:00.0",
        "command = /opt/mfaktc/mfaktc -d {gpu} --passes",
        "command = python3 -u einsteinbinary_BRP7_x86_64-pc-linux-gnu.py -p 8080 -p /srv",
        "args = L13 I8 S1",
        "param.depth = 3",
    };

    for (size_t i = 0; i < ARRAY_SIZE(lines); i++) {
        CLEANUP(freep) char *masked = masked_line(lines[i]);

        assert_string_equal(masked, lines[i]);
    }
}

TEST(no_padding_lets_a_secret_through)
{
    static const char *const paddings[] = {"a", "key", "-", "a1-", "\"", "://", "-key ", "pass="};

    for (size_t i = 0; i < ARRAY_SIZE(paddings); i++) {
        for (int n = 2; n < 3000; n *= 3) {
            CLEANUP(freep) char *line = xstrdup("args = ");

            for (int j = 0; j < n; j++)
                text_append(&line, "%s", paddings[i]);
            text_append(&line, " x --token=hunter2");

            CLEANUP(freep) char *masked = masked_line(line);
            if (strstr(masked, "hunter2"))
                fail_msg("it shows after %d of %s", n, paddings[i]);
        }
    }
}

TEST(what_a_program_was_given_is_masked_in_free_text_only)
{
    static const char profile[] = "password = running\n"
                                  "account_key = 1_abcdefghijklmnop, 2_qrst\n"
                                  "environment = THREADS=1234 \"API_KEY=count\"\n";
    CLEANUP(secrets_freep) struct secrets *secrets = secrets_new();
    CLEANUP(json_decrefp)
    json_t *shared = json_pack("{s:s, s:s, s:[ss]}", "job", "count", "message",
                               "\"1_abcdefghijk\"?", "lines", "running 1234", "count 2_qrst.");

    json_decref(secrets_mask_profile(secrets, profile, strlen(profile)));

    CLEANUP(json_decrefp) json_t *scrubbed = secrets_scrub(secrets, json_incref(shared));
    CLEANUP(freep) char *text = json_line(scrubbed);
    assert_string_equal(text, "{\"job\":\"count\",\"message\":\"\\\"" MASK "\\\"?\","
                              "\"lines\":[\"running 1234\",\"" MASK " " MASK ".\"]}");
    assert_string_equal(json_get_text(shared, "message"), "\"1_abcdefghijk\"?");
}
