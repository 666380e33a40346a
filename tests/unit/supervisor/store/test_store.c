/* The database, and the promise that no unit is lost or counted twice. */
#include "tests/unit/support/unit.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>

#include "kernels/api/split.h"
#include "lib/base/alloc.h"
#include "lib/base/file.h"
#include "supervisor/kinds/kernel/ledger.h"
#include "supervisor/store/events.h"
#include "supervisor/store/results.h"
#include "supervisor/store/settings.h"

#define START ((u128)1 << 71)

struct books {
    struct store *store;
    struct ledgers ledgers;
    struct ledger *ledger;
};

static void books_open(struct books *books, const char *job)
{
    assert_int_equal(store_open(unit_folder(), &books->store, NULL), 0);
    books->ledgers = (struct ledgers){.store = books->store};
    assert_int_equal(ledgers_find(&books->ledgers, job, "collatz", START, &books->ledger, NULL), 0);
}

/* With no flush, as when the power goes. */
static void books_close(struct books *books)
{
    ledgers_clear(&books->ledgers);
    store_free(books->store);
}

static void finish(struct books *books, struct unit *unit)
{
    CLEANUP(json_decrefp)
    json_t *entry =
        json_pack("{s:f, s:s, s:{}, s:f}", "time", 1.0, "slot", "a/0", "result", "seconds", 1.0);

    ledger_finish(books->ledger, unit, entry);
}

static void checkpoint(struct books *books, struct unit *unit)
{
    CLEANUP(json_decrefp) json_t *state = json_pack("{s:o}", "of", unit_to_json(unit));

    ledger_checkpoint(books->ledger, unit, state);
}

/* Every write that reaches past `bytes` in a file fails, after writing what fits. */
static void limit_files(rlim_t bytes)
{
    struct rlimit limit;

    signal(SIGXFSZ, SIG_IGN);
    getrlimit(RLIMIT_FSIZE, &limit);
    limit.rlim_cur = MIN(bytes, limit.rlim_max);
    setrlimit(RLIMIT_FSIZE, &limit);
}

TEST(a_restart_goes_on_from_the_checkpoint)
{
    struct books books;

    books_open(&books, "a");
    finish(&books, ledger_take(books.ledger, START + 100, 10));
    checkpoint(&books, ledger_take(books.ledger, START + 100, 10));
    books_close(&books);

    books_open(&books, "a");
    const struct unit *unit = ledger_take(books.ledger, START + 100, 50);
    assert_true(unit->start == START + 10 && unit->count == 10);
    assert_non_null(unit->checkpoint);
    books_close(&books);
}

TEST(a_lowered_end_cuts_no_unit_while_portions_of_it_are_out)
{
    struct books books;

    books_open(&books, "a");
    struct unit *unit = ledger_take(books.ledger, START + 100, 100);
    unit->split = split_new(NULL);
    unit_release(unit);
    assert_int_equal(ledger_supply(books.ledger, START + 100), LEDGER_READY);
    assert_int_equal(ledger_supply(books.ledger, START + 60), LEDGER_ALL_TAKEN);

    split_free(TAKE(unit->split));
    assert_true(ledger_take(books.ledger, START + 60, 100)->count == 60);
    books_close(&books);
}

TEST(a_range_is_not_finished_until_its_results_are_on_the_disk)
{
    struct books books;

    books_open(&books, "a");
    struct unit *unit = ledger_take(books.ledger, START + 10, 99);
    assert_int_equal(ledger_supply(books.ledger, START + 10), LEDGER_ALL_TAKEN);

    limit_files(0);
    finish(&books, unit);
    int r = ledgers_flush(&books.ledgers);
    limit_files(RLIM_INFINITY);
    assert_int_equal(r, -EIO);
    assert_int_equal(ledger_supply(books.ledger, START + 10), LEDGER_DISK_FULL);

    assert_int_equal(ledgers_flush(&books.ledgers), 0);
    assert_int_equal(ledger_supply(books.ledger, START + 10), LEDGER_FINISHED);
    books_close(&books);
}

#define SIZE 400
#define WORKERS 3

struct coverage {
    const char *job;
    unsigned times[SIZE];
};

static void cover(const json_t *entry, void *userdata)
{
    const json_t *unit = json_object_get(entry, "unit");
    struct coverage *coverage = userdata;
    u128 start;
    u128 count;

    if (strcmp(json_get_text(entry, "job"), coverage->job) != 0)
        return;
    assert_int_equal(u128_parse(json_get_text(unit, "start"), &start), 0);
    assert_int_equal(u128_parse(json_get_text(unit, "count"), &count), 0);
    assert_true(start >= START && start + count <= START + SIZE);
    for (u128 n = start; n < start + count; n++)
        coverage->times[n - START]++;
}

static void work(struct books *books, struct unit **held, u128 end, uint64_t *series)
{
    if (!*held) {
        *held = ledger_take(books->ledger, end, 1 + unit_random(series, 30));

        CLEANUP(json_decrefp) json_t *own = *held ? unit_to_json(*held) : NULL;
        if (*held && (*held)->checkpoint)
            assert_true(json_equal(json_object_get((*held)->checkpoint, "of"), own));
        return;
    }
    switch (unit_random(series, 3)) {
    case 0:
        checkpoint(books, *held);
        break;
    case 1:
        unit_release(TAKE(*held));
        break;
    default:
        finish(books, TAKE(*held));
    }
}

static void survive(uint64_t seed)
{
    CLEANUP(freep) char *job = xasprintf("job%" PRIu64, seed);
    struct coverage coverage = {.job = job};
    struct unit *held[WORKERS] = {0};
    struct books books;
    uint64_t series = seed;
    u128 end = START + SIZE;

    books_open(&books, job);
    while (ledger_supply(books.ledger, START + SIZE) != LEDGER_FINISHED) {
        uint64_t dice = unit_random(&series, 40);

        if (dice == 0) {
            limit_files(RLIM_INFINITY);
            books_close(&books);
            books_open(&books, job);
            memset(held, 0, sizeof(held));
        } else if (dice == 1) {
            limit_files(unit_random(&series, 100000));
        } else if (dice == 2) {
            end = START + 1 + unit_random(&series, SIZE);
        } else if (dice < 6) {
            end = START + SIZE;
            limit_files(RLIM_INFINITY);
            ledgers_flush(&books.ledgers);
        } else {
            work(&books, &held[dice % WORKERS], end, &series);
        }
    }
    limit_files(RLIM_INFINITY);
    assert_int_equal(results_each(books.store, cover, &coverage), 0);
    for (size_t n = 0; n < SIZE; n++)
        if (coverage.times[n] != 1)
            fail_msg("seed %" PRIu64 ": number %zu counted %u times", seed, n, coverage.times[n]);
    books_close(&books);
}

TEST(torn_writes_crashes_and_moving_ends_count_each_number_once)
{
    for (uint64_t seed = 1; seed <= 12; seed++)
        survive(seed);
}

static void assert_refused_untouched(const char *cause)
{
    CLEANUP(freep) char *path = path_resolve(unit_folder(), STORE_FILE);
    CLEANUP(freep) char *before = NULL;
    CLEANUP(freep) char *after = NULL;
    CLEANUP(freep) char *error = NULL;
    struct store *store;
    size_t size_before;
    size_t size_after;

    assert_int_equal(file_read(path, 1 << 20, &before, &size_before), 0);
    assert_true(store_open(unit_folder(), &store, &error) < 0);
    assert_contains(error, cause);
    assert_int_equal(file_read(path, 1 << 20, &after, &size_after), 0);
    assert_int_equal(size_before, size_after);
    assert_memory_equal(before, after, size_before);
}

TEST(a_database_from_a_newer_release_is_refused_untouched)
{
    struct store *store;

    assert_int_equal(store_open(unit_folder(), &store, NULL), 0);
    store_write(store, "PRAGMA user_version = 1000", "");
    store_free(store);
    assert_refused_untouched("newer crunchbox");
}

TEST(a_damaged_database_is_refused_untouched)
{
    CLEANUP(freep) char *path = path_resolve(unit_folder(), STORE_FILE);
    char junk[4096];

    memset(junk, 'x', sizeof(junk));
    assert_int_equal(file_replace(path, junk, sizeof(junk), 0600), 0);
    assert_refused_untouched("not a database");
}

TEST(a_setting_that_the_disk_refuses_is_written_later)
{
    CLEANUP(store_freep) struct store *store = NULL;
    CLEANUP(settings_freep) struct settings *settings = NULL;
    CLEANUP(settings_freep) struct settings *again = NULL;
    CLEANUP(json_decrefp) json_t *value = json_string("'); DROP TABLE settings; --");

    assert_int_equal(store_open(unit_folder(), &store, NULL), 0);
    assert_int_equal(settings_load(store, &settings, NULL), 0);
    limit_files(0);
    int r = settings_set(settings, "name", value);
    limit_files(RLIM_INFINITY);
    assert_int_equal(r, -EIO);
    assert_int_equal(settings_flush(settings), 0);
    assert_int_equal(settings_load(store, &again, NULL), 0);
    assert_true(json_equal(settings_get(again, "name"), value));
}

TEST(only_the_newest_events_are_kept)
{
    CLEANUP(store_freep) struct store *store = NULL;
    CLEANUP(json_decrefp) json_t *events = json_array();
    CLEANUP(json_decrefp) json_t *kept = NULL;

    for (int i = 0; i < EVENTS_KEPT + 7; i++)
        json_array_append_new(events, json_pack("{s:i, s:s, s:s, s:s}", "time", i, "severity",
                                                "info", "subject", "rig", "message", "news"));
    assert_int_equal(store_open(unit_folder(), &store, NULL), 0);
    assert_int_equal(events_write(store, events), 0);
    assert_int_equal(events_read(store, INT64_MAX, &kept), 0);
    assert_int_equal(json_array_size(kept), EVENTS_KEPT);
    assert_true(json_get_reading(json_array_get(kept, 0), "time") == 7);
}
